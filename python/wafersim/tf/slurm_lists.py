"""The short forms in which Slurm's variables list hosts and counts of tasks."""

import re

_MOST_TASKS = 65_536
_LONGEST_HOST = 253  # As in the DNS.

_RANGE = r"\d{1,18}(?:-\d{1,18})?"
_HOST = rf"(?:[\w.-]|\[{_RANGE}(?:,{_RANGE})*\])+"


def _require_few(count: int) -> None:
    if count > _MOST_TASKS:
        raise ValueError(f"it names more than {_MOST_TASKS:,}")


def _numbers(ranges: str) -> list[str]:
    """The lower bound's zeros pad them all."""
    numbers: list[str] = []
    for each in ranges.split(","):
        low, _, high = each.partition("-")
        first, last = int(low), int(high or low)
        if last < first:
            raise ValueError(f"the range {each} runs backwards")
        _require_few(len(numbers) + last - first + 1)
        numbers += [str(number).zfill(len(low)) for number in range(first, last + 1)]
    return numbers


def _names(pattern: str) -> list[str]:
    names = [""]
    for place, part in enumerate(re.split(r"[][]", pattern)):
        endings = _numbers(part) if place % 2 else [part]
        _require_few(len(names) * len(endings))
        if max(map(len, names)) + max(map(len, endings)) > _LONGEST_HOST:
            raise ValueError(f"a host's name has more than {_LONGEST_HOST} characters")
        names = [name + ending for name in names for ending in endings]
    return names


def expand_hosts(text: str) -> list[str]:
    """Such as `login,node[01-03,7]` or `rack[0-1]_blade[0-3]`."""
    if not re.fullmatch(rf"{_HOST}(?:[, ]{_HOST})*", text):
        raise ValueError("it is no list of hosts, such as node[01-03,7]")
    hosts: list[str] = []
    for pattern in re.findall(_HOST, text):
        hosts += _names(pattern)
        _require_few(len(hosts))
    return hosts


def expand_counts(text: str) -> list[int]:
    """`2(x3),1` is two tasks on each of three hosts, and one on the fourth."""
    counts: list[int] = []
    total = 0
    for each in text.split(","):
        if not (run := re.fullmatch(r"(\d{1,9})(?:\(x(\d{1,9})\))?", each)):
            raise ValueError("it is no list of counts, such as 2(x3),1")
        count, hosts = int(run[1]), int(run[2] or 1)
        total += max(count, 1) * hosts  # A host without tasks takes room too.
        _require_few(total)
        counts += [count] * hosts
    return counts
