"""What one call of a module does, as ATen's ops on values that never change."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch

from wafersim.places import Place
from wafersim.pytorch.nests import leaves, map_nest


@dataclass(frozen=True)
class Symbol:
    number: int
    shape: tuple[int, ...]
    dtype: torch.dtype

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Call:
    op: Any
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]
    results: tuple[Symbol, ...]
    # The op that the script called, of which this one may be a part.
    name: str = field(compare=False, default="")
    place: Place | None = field(compare=False, default=None)

    @cached_property
    def operands(self) -> list[Symbol]:
        return leaves((self.args, self.kwargs), Symbol)

    def run(self, values: Mapping[Symbol, torch.Tensor]) -> list[torch.Tensor]:
        args, kwargs = map_nest(values.__getitem__, (self.args, self.kwargs), Symbol)
        return leaves(self.op(*args, **kwargs))


@dataclass(frozen=True)
class Weight:
    name: str
    tensor: torch.Tensor = field(compare=False)
    trainable: bool


@dataclass
class Trace:
    inputs: dict[Symbol, str] = field(default_factory=dict)  # With their names.
    weights: dict[Symbol, Weight] = field(default_factory=dict)
    constants: dict[Symbol, torch.Tensor] = field(default_factory=dict)
    draws: list[Call] = field(default_factory=list)  # Random numbers that depend on nothing.
    calls: list[Call] = field(default_factory=list)
    result: Any = None  # What the module returns, with symbols for its tensors.
    kept: list[tuple[torch.nn.Module, str, Symbol]] = field(default_factory=list)  # Attributes.
    counters: list[torch.Tensor] = field(default_factory=list)  # Each step adds 1 to them.
    reads: list[tuple[str, Place | None]] = field(default_factory=list)  # Of values, by Python.
    refusals: list[tuple[str, Place | None]] = field(default_factory=list)

    @property
    def outputs(self) -> list[Symbol]:
        return list(dict.fromkeys([*leaves(self.result, Symbol), *(each[2] for each in self.kept)]))

    @cached_property
    def makers(self) -> dict[Symbol, Call]:
        """Only once the trace is complete."""
        return {symbol: call for call in self.calls for symbol in call.results}

    def calls_for(
        self, wanted: Iterable[Symbol], is_given: Callable[[Symbol], bool] = lambda _: False
    ) -> list[Call]:
        """Those that it takes to get there, in their order."""
        needed, calls = set(wanted), []
        for call in reversed(self.calls):
            if any(each in needed and not is_given(each) for each in call.results):
                calls.append(call)
                needed.update(call.operands)
        return calls[::-1]

    def following_from(self, sources: Iterable[Symbol]) -> set[Symbol]:
        found = set(sources)
        for call in self.calls:
            if not found.isdisjoint(call.operands):
                found.update(call.results)
        return found

    def trained_by(self, outputs: Iterable[Symbol]) -> list[Weight]:
        """The weights that a gradient of these reaches."""
        reached = set(outputs)
        for call in reversed(self.calls):
            carries = any(each in reached and each.dtype.is_floating_point for each in call.results)
            if carries and call.op != torch.ops.aten.detach.default:
                reached.update(call.operands)
        return [
            each for symbol, each in self.weights.items() if each.trainable and symbol in reached
        ]

    def given(self, inputs: Iterable[torch.Tensor]) -> dict[Symbol, torch.Tensor]:
        """The values that no call makes. Random ones are drawn now."""
        values = dict(zip(self.inputs, inputs, strict=True)) | self.constants
        values.update((symbol, weight.tensor) for symbol, weight in self.weights.items())
        values.update((draw.results[0], draw.run(values)[0]) for draw in self.draws)
        return values


def evaluate(calls: Iterable[Call], values: dict[Symbol, torch.Tensor]) -> None:
    """On the host. Adds their results to `values`."""
    for call in calls:
        values.update(zip(call.results, call.run(values), strict=True))
