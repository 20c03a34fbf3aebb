"""RSA through cryptography, as in Salt from 3006.9 and 3007.2."""

from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from salt.exceptions import InvalidKeyError

_OAEP = padding.OAEP(padding.MGF1(hashes.SHA1()), hashes.SHA1(), None)


def generate() -> tuple[bytes, bytes]:
    key, pem = rsa.generate_private_key(public_exponent=65537, key_size=2048), serialization.Encoding.PEM
    return (
        key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()),
        key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo),
    )


def load_private(pem: bytes) -> Any:
    """Like Salt, this takes a key of any algorithm. One that is not RSA fails when it is used."""
    try:
        return serialization.load_pem_private_key(pem, password=None)
    except ValueError:
        raise InvalidKeyError("Encountered bad RSA private key")


def load_public(pem: str) -> Any:
    try:
        return serialization.load_pem_public_key(pem.encode())
    except ValueError:
        raise InvalidKeyError("Encountered bad RSA public key")


def sign(key: Any, data: bytes) -> bytes:
    if not isinstance(key, rsa.RSAPrivateKey):
        raise ValueError("invalid RSA private key")  # noqa: TRY004
    return bytes(key.sign(data, padding.PKCS1v15(), hashes.SHA1()))


def verify(public: str, data: bytes, signature: bytes) -> bool:
    try:
        load_public(public).verify(signature, data, padding.PKCS1v15(), hashes.SHA1())
    except InvalidSignature:
        return False
    return True


def encrypt(public: str, data: bytes) -> bytes:
    return bytes(load_public(public).encrypt(data, _OAEP))


def decrypt(key: Any, data: bytes) -> bytes:
    return bytes(key.decrypt(data, _OAEP))
