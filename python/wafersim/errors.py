"""What wafersim raises."""

from typing import Any

from wafersim.native import core
from wafersim.result import Result


class Error(Exception):
    """`result` has the findings, and whatever else had been found out."""

    def __init__(self, found: core.Result) -> None:
        super().__init__()
        self.found = found
        self.result = Result(found)

    def __reduce__(self) -> tuple[Any, ...]:
        """So that it can leave a worker process."""
        return type(self).__new__, (type(self),), {"result": self.result}

    def __str__(self) -> str:
        errors = [each for each in self.result["findings"] if each["severity"] == "error"]
        return "\n".join(f"{each['message']}\n  fix: {each['fix']}" for each in errors)


class InputError(Error, ValueError):
    """A workload, a flag, an array or a model that has to be changed."""


class Rejected(Error):
    """A conversion rule is broken."""


class DoesNotFit(Error):
    """The model has no mapping on this chip."""


_ERRORS = {"bad_input": InputError, "rejected": Rejected, "does_not_fit": DoesNotFit}


def error_of(failure: core.Result) -> Error:
    return _ERRORS.get(Result(failure)["status"], Error)(failure)


def bad_input(cause: str, fix: str) -> Error:
    """An InputError, to be raised."""
    failure = core.Result()
    failure.set_status("bad_input")
    failure.set_findings([{"rule": "bad-input", "severity": "error", "message": cause, "fix": fix}])
    return error_of(failure)
