"""For each row of docs/limits.md, a case that writes input of a size and gives the command."""

from limits import comparisons, data, imports, models, runs, scripts  # noqa: F401
from limits.case import CASES, Size

__all__ = ["CASES", "Size"]
