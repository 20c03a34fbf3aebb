"""The minion's side of signing in."""

import logging
import os
import sys
import time
from pathlib import Path
from typing import Any

from salt import crypt, version
from salt.config import Opts
from salt.exceptions import (
    InvalidKeyError,
    SaltClientError,
    SaltReqTimeoutError,
)
from salt.transport.zeromq import Requests

log = logging.getLogger("salt.crypt")


class KeyPending(Exception):
    """The master has the key, and nobody has accepted it yet."""


class SignIn:
    """Loads the minion's key, and then signs in as often as it is asked to."""

    def __init__(self, opts: Opts) -> None:
        self.opts, self.folder = opts, Path(opts["pki_dir"])
        self.pinned = self.folder / opts.get("master_pub", "minion_master.pub")
        self.secret, self.publish_port = b"", 0
        try:
            crypt.ensure_keys(self.folder / "minion.pem")
            self.key = crypt.rsa.load_private((self.folder / "minion.pem").read_bytes())
        except InvalidKeyError as error:
            raise SaltClientError(str(error))
        crypt.rsa.sign(self.key, b"salt")

    def until_accepted(self, master: Requests) -> None:
        while True:
            try:
                return self.attempt(master)
            except KeyPending:
                time.sleep(self.opts["acceptance_wait_time"])

    def attempt(self, master: Requests) -> None:
        nonce = os.urandom(16)
        load = {"cmd": "_auth", "id": self.opts["id"], "pub": (self.folder / "minion.pub").read_text(), "nonce": nonce}
        try:
            answer = master.send(load, understood=self.opts["transport"] == "zeromq" and version.FLAW != "no-sign-in")
        except SaltReqTimeoutError:
            raise SaltClientError("Attempt to authenticate with the salt master failed with timeout error")
        if not isinstance(answer, dict):
            log.error("Sign-in attempt failed: %s", answer)
            raise SaltClientError("Attempt to authenticate with the salt master failed")
        if "ret" in answer:
            self._turned_away(pending=answer["ret"])
        if not (self._trusts(answer) and self._takes_secret(answer)):
            log.critical(
                "The Salt Master server's public key did not authenticate!\n"
                "The master may need to be updated if it is a version of Salt lower than %s, or\n"
                "If you are confident that you are connecting to a valid Salt Master, then remove the master public key "
                "and restart the Salt Minion.\nThe master public key can be found at:\n%s", version.__version__, self.pinned,
            )
            raise SaltClientError("Invalid master key")
        if not version.IS_OLD:
            self.session = answer["session"]
        self._check_fingerprint(answer["pub_key"])
        self.publish_port = self.opts.get("publish_port") or answer["publish_port"]

    def _turned_away(self, pending: bool) -> None:
        if pending:
            log.error(
                "The Salt Master has cached the public key for this node, this salt minion will wait for %s seconds "
                "before attempting to re-authenticate", self.opts["acceptance_wait_time"],
            )
            raise KeyPending
        log.critical(
            "The Salt Master has rejected this minion's public key!\n"
            "To repair this issue, delete the public key for this minion on the Salt Master and restart this minion.\n"
            "Or restart the Salt Master in open mode to clean out the keys. The Salt Minion will now exit."
        )
        time.sleep(10)
        sys.exit(77)

    def _trusts(self, answer: dict[str, Any]) -> bool:
        """Compare the master's key with the pinned one, or pin it."""
        verifies, offered = self.opts["verify_master_pubkey_sign"], answer["pub_key"]
        if "pub_sig" in answer and not verifies:
            log.error(
                "The masters sent its public-key signature, but signature verification is not enabled on the minion. "
                "Either enable signature verification on the minion or disable signing the public key on the master!"
            )
            return False
        if verifies and "pub_sig" not in answer:
            log.error(
                "The master did not send its public-key signature, but signature verification is enabled on the minion. "
                "Either disable signature verification on the minion or enable signing the public on the master!"
            )
            return False
        known = self.pinned.exists() and self.pinned.read_text().strip() == offered.strip()
        if verifies and (self.opts["always_verify_signature"] or not known):
            if not self._is_signed(answer):
                return False
        elif self.pinned.exists() and not known:
            try:
                crypt.rsa.load_public(self.pinned.read_text())
            except InvalidKeyError:
                log.exception("Something unexpected occured loading master pub-key")
                return False
            log.error("The master key has changed, the salt master could have been subverted, verify salt master's public key")
            return False
        if not known:
            self.pinned.write_text(offered)
        return True

    def _takes_secret(self, answer: dict[str, Any]) -> bool:
        try:
            self.secret = crypt.rsa.decrypt(self.key, answer["aes"])
        except ValueError:
            log.error("The master failed to decrypt the random minion token")
            return False
        return True

    def _is_signed(self, answer: dict[str, Any]) -> bool:
        signer = self.folder / "master_sign.pub"
        if not signer.exists():
            log.error(
                "Verification public key %s does not exist. You need to copy it from the master to the minions pki directory",
                signer.name,
            )
        elif crypt.rsa.verify(signer.read_text(), answer["pub_key"].encode(), answer["pub_sig"]):
            return True
        log.error("Received signed public-key from master %s but signature verification failed!", self.opts["master"])
        return False

    def _check_fingerprint(self, offered: str) -> None:
        wanted, found = self.opts["master_finger"], crypt.fingerprint(offered)
        if wanted and wanted != found:
            log.critical(
                "The specified fingerprint in the master configuration file:\n%s\n"
                "Does not match the authenticating master's key:\n%s\n"
                "Verify that the configured fingerprint matches the fingerprint of the correct master and that this minion "
                "is not subject to a man-in-the-middle attack.", wanted, found,
            )
            sys.exit(42)
