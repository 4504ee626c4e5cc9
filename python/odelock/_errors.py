"""What the package raises."""

from typing import Any


class Error(Exception):
    """The base of odelock's exceptions."""


class ArgumentError(Error, ValueError):
    """An option or argument makes no sense."""


class DataError(Error, ValueError):
    """Data or a model file is malformed, or does not suit the task."""


class FileError(Error, OSError):
    """The system refused to read or write."""


class LimitError(Error, ValueError):
    """The request is past a documented limit."""


class SolverError(Error, ArithmeticError):
    """A solution blew up, or the solver could not go on."""


class FitError(Error):
    """Training found no usable model. Where it had one without skill, `report` shows that."""

    report: Any = None  # a Report
    discovery: Any = None  # a Discovery, where discover() found no equations


class LockedError(Error):
    """The model's results depend on the solver that it was trained with."""


class OdelockWarning(UserWarning):
    """There is a result, but a reason to doubt it."""
