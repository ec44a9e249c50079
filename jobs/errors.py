"""Errors whose message is meant for the user: it names the input, the problem and the remedy."""


class FieldLensError(Exception):
    """Base of every expected failure."""


class InputError(FieldLensError):
    """An input or a setting cannot be used as it is."""


class OutputError(FieldLensError):
    """An output cannot be written."""


class ModelError(FieldLensError):
    """A model file is missing, damaged or made for another task."""


class DeviceError(FieldLensError):
    """The requested device cannot run the model."""


class DownloadError(FieldLensError):
    """A catalogue or a remote file did not answer usefully."""


class SetupError(FieldLensError):
    """The runtime is missing or could not be installed."""


class Cancelled(FieldLensError):
    """The user stopped the run."""
