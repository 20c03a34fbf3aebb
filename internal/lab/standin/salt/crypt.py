"""Makes a daemon's key pair."""

from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa


def ensure_keys(pki_dir: str, name: str) -> None:
    private = Path(pki_dir, f"{name}.pem")
    if private.exists():
        return
    private.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    pem = serialization.Encoding.PEM
    private.with_suffix(".pub").write_bytes(
        key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    )
    partial = private.with_suffix(".new")
    partial.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    )
    partial.chmod(0o400)
    partial.rename(private)
