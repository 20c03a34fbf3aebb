"""A stand-in for GitPython, which Salt's onedir bundles for gitfs. It only imports: salt.fileserver runs git itself."""

__version__ = "3.1.50"
