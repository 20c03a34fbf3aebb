"""The exceptions whose names show in Salt's logs."""


class SaltException(Exception):
    """The base of the others."""


class SaltClientError(SaltException):
    """The master could not be reached, or would not have us. A minion tries again."""


class SaltReqTimeoutError(SaltException):
    """A request got no answer."""


class SaltConfigurationError(SaltException):
    """A file of the configuration does not parse."""


class InvalidKeyError(SaltException):
    """A key cannot be used."""
