"""The exceptions that birddb raises. Each message names the cause and the next step."""


class BirddbError(Exception):
    """The library or its database cannot do what was asked. The base of the other two."""


class InputError(BirddbError):
    """A file cannot be used."""


class UsageError(BirddbError, ValueError):
    """An argument is wrong."""
