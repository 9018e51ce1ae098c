"""The errors that reach users. Each message gives the place, the cause and the next step."""


class InputError(ValueError):
    """A file, argument or request that cannot be used. Nothing was changed."""


class AmbiguousError(InputError):
    """The request has several meanings. The message is a question that only the user can settle."""
