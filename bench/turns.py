"""Times two sides turn about, so that a busy machine slows both alike."""

import statistics
from collections.abc import Callable

Milliseconds = Callable[[], float]


def heading(first: str, second: str) -> str:
    return f"{first:>11} {second:>11}  ratio (least to most)"


def compare(first: Milliseconds, second: Milliseconds, turns: int) -> str:
    """The cells under `heading`: each side's median, and the ratios of the turns."""
    pairs = [(first(), second()) for _ in range(turns)]
    of_first, of_second = map(statistics.median, zip(*pairs, strict=True))
    ratios = [a / b for a, b in pairs]
    return (
        f"{of_first:8.2f} ms {of_second:8.2f} ms"
        f" {statistics.median(ratios):6.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    )
