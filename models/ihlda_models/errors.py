"""The error that a user can mend."""


class InputError(ValueError):
    """A bad argument, corpus or file. The message is one line and names the cause.

    Example:
        >>> from ihlda_models import ModelSpec
        >>> ModelSpec(depth=0)
        Traceback (most recent call last):
        ihlda_models.errors.InputError: depth must be a whole number, 1 or more; got 0
    """
