"""The library's failures, as exceptions."""


class Error(Exception):
    """Any failure of the library. The message names the file, the cause and the remedy."""


class ArgumentError(Error, ValueError):
    """The call asks for something impossible."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class FormatError(Error, ValueError):
    """An input is damaged or inconsistent."""


class UnsupportedError(Error):
    """The input is valid, but this model or this build cannot handle it."""


class OutOfMemoryError(Error, MemoryError):
    """The library got no more memory."""


class PictureWarning(UserWarning):
    """A result may be poor, because the model does not know such fields or had to shrink the picture."""
