"""The error that a user can mend."""


class InputError(ValueError):
    """A bad argument, corpus or file. The message is one line and names the cause."""
