"""The error that users see."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names it and says what to do."""
