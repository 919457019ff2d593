"""The error that the command line prints as one line."""


class InputError(ValueError):
    """A file, column or option that cannot be used. The message names the cause and the cure."""
