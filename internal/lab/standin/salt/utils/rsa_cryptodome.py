"""RSA through Cryptodome, as in Salt before 3006.9 and in 3007.0 and 3007.1."""

from typing import Any

from Cryptodome.Cipher import PKCS1_OAEP
from Cryptodome.Hash import SHA1
from Cryptodome.PublicKey import RSA
from Cryptodome.Signature import PKCS1_v1_5


def generate() -> tuple[bytes, bytes]:
    key = RSA.generate(2048)
    return key.export_key(), key.publickey().export_key()


def load_private(pem: bytes) -> Any:
    return RSA.import_key(pem)


def load_public(pem: str) -> Any:
    return RSA.import_key(pem)


def sign(key: Any, data: bytes) -> bytes:
    return bytes(PKCS1_v1_5.new(key).sign(SHA1.new(data)))


def verify(public: str, data: bytes, signature: bytes) -> bool:
    return bool(PKCS1_v1_5.new(RSA.import_key(public)).verify(SHA1.new(data), signature))


def encrypt(public: str, data: bytes) -> bytes:
    return bytes(PKCS1_OAEP.new(RSA.import_key(public)).encrypt(data))


def decrypt(key: Any, data: bytes) -> bytes:
    return bytes(PKCS1_OAEP.new(key).decrypt(data))
