"""A stand-in for CherryPy, which Salt's onedir bundles for salt-api. It only imports: salt.netapi has its own server."""

__version__ = "18.10.0"
