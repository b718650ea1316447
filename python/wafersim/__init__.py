"""A simulator of wafer-scale accelerators. See docs/library.md."""

from wafersim.commands import check, compile, diagnose, run
from wafersim.errors import DoesNotFit, Error, InputError, Rejected
from wafersim.native import shipped_file
from wafersim.result import Result
from wafersim.session import Session, Step

__all__ = [
    "DoesNotFit",
    "Error",
    "InputError",
    "Rejected",
    "Result",
    "Session",
    "Step",
    "check",
    "compile",
    "diagnose",
    "run",
    "shipped_file",
]
