"""The master's side of signing in: its own keys, and those of its minions."""

import logging
import os
import sys
from pathlib import Path
from typing import Any

from salt import crypt, version
from salt.config import Opts
from salt.exceptions import InvalidKeyError

log = logging.getLogger("salt.channel.server")

ACCEPTED, PENDING, REJECTED, DENIED = "minions", "minions_pre", "minions_rejected", "minions_denied"


class MasterKeys:
    """The master's pair, and the signature on it if the master signs."""

    def __init__(self, opts: Opts) -> None:
        self.opts, self.folder = opts, Path(opts["pki_dir"])
        private = self.folder / f"{opts['id']}.pem"
        if version.LINE < 3008 or not private.exists():
            private = self.folder / "master.pem"
        self.key = self._load(private)
        self.public = private.with_suffix(".pub").read_text()
        if version.LINE >= 3008 and private.name == "master.pem":
            self._name_after_id()
        self.signature = self._signature() if opts["master_sign_pubkey"] else None

    def _load(self, private: Path) -> Any:
        crypt.ensure_keys(private)
        # Salt 3008 names a path in its cache, where there is no key.
        named = Path(self.opts["cachedir"], private.name) if version.LINE >= 3008 else private
        try:
            return crypt.rsa.load_private(private.read_bytes())
        except InvalidKeyError:
            message = f"Unable to read key: {named}; key contains unsupported algorithm"
        except TypeError:
            message = f"Unable to read key: {named}; passphrase may be incorrect"
        logging.getLogger("salt.crypt").error(message)
        sys.exit(message)

    def _name_after_id(self) -> None:
        """Salt 3008 renames the pair, and leaves links under the old names."""
        for suffix in (".pub", ".pem"):
            old, new = self.folder / f"master{suffix}", self.folder / f"{self.opts['id']}{suffix}"
            old.rename(new)
            old.symlink_to(new)

    def _signature(self) -> bytes:
        if not self.opts["master_use_pubkey_signature"]:
            return bytes(crypt.rsa.sign(self._load(self.folder / "master_sign.pem"), self.public.encode()))
        stored = self.folder / ((f"{self.opts['id']}_" if version.LINE >= 3008 else "") + "master_pubkey_signature")
        if not stored.exists():
            logging.getLogger("salt.crypt").error(
                "Signing the master.pub key with a signature is enabled but no signature file found at the defined location %s",
                stored,
            )
            sys.exit(1)
        return stored.read_bytes()


class Doorkeeper:
    """Answers sign-ins. Its secret stands for Salt's AES key: a minion with an old one must sign in again."""

    def __init__(self, keys: MasterKeys) -> None:
        self.keys, self.opts = keys, keys.opts
        self._secret = os.urandom(16)

    def secret(self) -> bytes:
        """Return the secret, which is a new one if salt-key has shut a minion out."""
        notice = Path(self.opts["cachedir"], ".dfn")
        if notice.exists():
            notice.unlink()
            self._secret = os.urandom(16)
        return self._secret

    def sign_in(self, load: dict[str, Any]) -> dict[str, Any]:
        state = self._file_key(load["id"], load["pub"])
        if state != ACCEPTED:
            return {"ret": state == PENDING}
        answer = {
            "pub_key": self.keys.public,
            "sig": crypt.rsa.sign(self.keys.key, load["nonce"]),
            "publish_port": self.opts["publish_port"],
            "aes": crypt.rsa.encrypt(load["pub"], self.secret()),
        }
        if not version.IS_OLD:
            answer["session"] = answer["aes"]
        if self.keys.signature:
            answer["pub_sig"] = self.keys.signature
        return answer

    def _file_key(self, minion: str, key: str) -> str:
        """Return the state of a minion's key, and store the key if it is new."""
        folder = self.keys.folder
        if (folder / REJECTED / minion).exists():
            return REJECTED
        for state in (ACCEPTED, PENDING):
            if (folder / state / minion).exists():
                if (folder / state / minion).read_text().strip() == key.strip():
                    return state
                log.error(
                    "Authentication attempt from %s failed, the public keys did not match. "
                    "This may be an attempt to compromise the Salt cluster.", minion,
                )
                (folder / DENIED / minion).write_text(key)
                return DENIED
        state = ACCEPTED if self.opts["auto_accept"] else PENDING
        (folder / state / minion).write_text(key)
        return state
