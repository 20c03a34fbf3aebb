"""salt-api's web server. It only greets."""

import http.server
import json
import logging
import ssl
from pathlib import Path
from typing import Any, NoReturn

from salt.config import Opts
from salt.utils import process


def run(opts: Opts) -> NoReturn:
    names = [name for name in ("rest_cherrypy", "rest_tornado") if name in opts]
    if not names:
        logging.getLogger("salt.client.netapi").error("Did not find any netapi configurations, nothing to start")
        raise SystemExit(0)
    process.supervise("SaltAPI", {f"RunNetapi(salt.loaded.int.netapi.{name})": lambda s=opts[name]: _serve(s) for name in names})


class _Greeter(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"return": "Welcome", "clients": ["local"]}).encode())

    def log_message(self, *_: Any) -> None:
        """Salt logs no request at its default level."""


def _serve(settings: dict[str, Any]) -> None:
    secure = not settings.get("disable_ssl")
    for name in ("ssl_crt", "ssl_key") if secure else ():
        if not Path(settings.get(name, "")).is_file():
            raise Exception(f"Could not find a certificate: {settings.get(name)}\n")  # noqa: TRY002
    server = http.server.HTTPServer((settings.get("host", "0.0.0.0"), settings["port"]), _Greeter)
    if secure:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(settings["ssl_crt"], settings["ssl_key"])
        server.socket = context.wrap_socket(server.socket, server_side=True)
    server.serve_forever()
