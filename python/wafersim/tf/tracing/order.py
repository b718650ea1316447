"""Walks through graphs that are too deep for recursion."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def in_order(last: Iterable[T], needs: Callable[[T], Iterable[T]]) -> list[T]:
    """These and all that they need, each after what it needs, except in a cycle."""
    order: list[T] = []
    seen: set[T] = set()
    path: list[T] = []
    waiting = [iter(last)]
    while waiting:
        each = next((each for each in waiting[-1] if each not in seen), None)
        if each is not None:
            seen.add(each)
            path.append(each)
            waiting.append(iter(needs(each)))
            continue
        waiting.pop()
        if path:
            order.append(path.pop())
    return order
