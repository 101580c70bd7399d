"""The error type of commands."""


class CommandError(Exception):
    """An error that the user can fix. Its message is printed without a traceback."""
