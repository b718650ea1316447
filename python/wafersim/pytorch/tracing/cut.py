"""Finds the batch in a trace, and cuts the trace where it begins to work across the batch.

The chip computes each sample by itself. What is left, such as the mean of a loss's terms, is the
host's. It is the translator that knows where the batch is at each node, so it is asked.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

import torch

from wafersim.errors import InputError, bad_input
from wafersim.native import core
from wafersim.nodes import Graph, Output, Value
from wafersim.places import script_name
from wafersim.pytorch.tracing.graph import Batch, Lowered, fed_symbols, lower
from wafersim.pytorch.tracing.trace import Call, Symbol, Trace

aten = torch.ops.aten

_MOST_GUESSES = 48
_MOVES = (aten.reshape.default, aten.permute.default, aten._to_copy.default)
# With a parameter, these are layers, which are never left to the host.
_LAYERS = {
    *(aten.linear, aten.matmul, aten.mm, aten.bmm, aten.addmm, aten.einsum, aten.convolution),
    *(aten.embedding, aten.batch_norm, aten.layer_norm, aten.group_norm),
}


@dataclass(frozen=True)
class Cut:
    trace: Trace
    graph: Graph  # It has an input for each of `fed_symbols`, and an output for each of `outputs`.
    values: dict[Symbol, Value]
    outputs: list[Symbol]
    on_chip: list[Call]
    on_host: list[Call]
    assumptions: list[str]
    batched: Sequence[bool] = ()  # For each output: whether every sample has its own.

    @cached_property
    def has_batch_statistics(self) -> bool:
        return any(call.op == aten.batch_norm.default and call.args[5] for call in self.on_chip)

    @cached_property
    def has_dropout(self) -> bool:
        return any("dropout" in call.op.__name__ for call in self.on_chip)

    def has_fewer_samples(self, other: Trace) -> bool:
        """Whether that is all in which the other's inputs differ."""
        shapes = [symbol.shape for symbol in fed_symbols(other)]
        if len(shapes) != len(self.graph.inputs):
            return False
        changes = {
            (axis == each.batch_axis, now)
            for each, shape in zip(self.graph.inputs, shapes, strict=True)
            for axis, (was, now) in enumerate(zip_longest(each.shape, shape, fillvalue=0))
            if was != now or axis == each.batch_axis
        }
        is_batch, samples = changes.pop() if len(changes) == 1 else (False, 0)
        return is_batch and 0 < samples < self.graph.batch

    def last_call_of(self, output: int) -> Call:
        """The last that does more than reshape."""
        call = self.trace.makers[self.outputs[output]]
        while call.op in _MOVES and call.operands[0] in self.trace.makers:
            call = self.trace.makers[call.operands[0]]
        return call

    def logits_of(self, output: int) -> Symbol | None:
        """What went into the `log_softmax` over the last axis that gave this output, if one did."""
        symbol = self.outputs[output]
        call = self.trace.makers[symbol]
        is_last = call.op == aten._log_softmax.default and call.args[1] in (-1, symbol.rank - 1)
        return call.operands[0] if is_last else None


def cut_trace(trace: Trace, likely_batch: int | None) -> Cut:
    """Raises an InputError that names all that cannot be translated."""
    shapes = [symbol.shape for symbol in fed_symbols(trace)]
    leading = next((shape[:2] for shape in shapes if len(shape) > 1), ()) or sum(shapes, ())[:1]
    obstacles: list[Call] = []
    for size in dict.fromkeys([likely_batch, *leading]):
        if size and (cut := _search(trace, size, obstacles)):
            return cut
    whole = _cut_at(trace, lower(trace, Batch(1, (None,) * len(shapes))))
    why = f", since {_listed(obstacles[:1])} works across the batch" if obstacles else ""
    whole.assumptions.append(f"that the module's whole input is one sample{why}")
    return whole


class _AcrossBatch(Exception):
    def __init__(self, call: Call) -> None:
        self.call = call


def _search(trace: Trace, size: int, obstacles: list[Call]) -> Cut | None:
    """For the axis in which each input has a batch of this size, if any.

    The first guess is the first axis of that extent. The guess that has got the furthest is then
    varied, in one of the inputs that lead to its obstacle.
    """
    fed = fed_symbols(trace)
    choices = [[*(a for a, n in enumerate(each.shape) if n == size), None] for each in fed]
    first = tuple(each[0] for each in choices)
    guesses = {first: 0}  # With how far the one got that each is a variation of.
    tried: set[tuple[int | None, ...]] = set()
    while guesses and len(tried) < _MOST_GUESSES:
        axes = max(guesses, key=guesses.__getitem__)
        del guesses[axes]
        tried.add(axes)
        if all(axis is None for axis in axes):
            continue
        try:
            return _cut_at(trace, lower(trace, Batch(size, axes)))
        except _AcrossBatch as failure:
            obstacle = failure.call
        obstacles.append(obstacle)
        read = {each for call in trace.calls_for(obstacle.results) for each in call.operands}
        for place in (place for place, symbol in enumerate(fed) if symbol in read):
            others = {(*axes[:place], axis, *axes[place + 1 :]): None for axis in choices[place]}
            guesses.update(
                (each, obstacle.results[0].number) for each in others if each not in tried
            )
    return None


def _cut_at(trace: Trace, lowered: Lowered) -> Cut:
    across: list[Call] = []
    while True:
        cut = _cut_before(trace, lowered, across)
        if across and (not cut.outputs or _has_layers(trace, cut.on_host)):
            raise _AcrossBatch(min(across, key=lambda call: call.results[0].number))
        if not cut.graph.outputs:
            cause = f"{script_name()}: the module computes nothing from its inputs"
            raise bad_input(
                cause, "pass it the batch's tensors as arguments, and return its results"
            )
        try:
            outputs = core.translate(cut.graph).outputs
            return replace(cut, batched=[each.before_batch > 0 for each in outputs])
        except InputError:
            found = _calls_across_batch(cut.graph, lowered)
            if not found:
                raise
            across += found


def _cut_before(trace: Trace, lowered: Lowered, across: list[Call]) -> Cut:
    fed = fed_symbols(trace)
    of_host = trace.following_from(each for call in across for each in call.results)
    # What the host needs of the inputs alone, such as a count of labels, it has no need to fetch.
    of_chip = trace.following_from(fed) - of_host - set(fed)
    of_chip &= trace.following_from(trace.weights) | set(trace.outputs)
    on_host = trace.calls_for(trace.outputs, of_chip.__contains__)
    wanted = [*trace.outputs, *(each for call in on_host for each in call.operands)]
    outputs = list(dict.fromkeys(each for each in wanted if each in of_chip))
    declared = [Output(lowered.values[symbol], symbol.shape) for symbol in outputs]
    graph = replace(lowered.graph, outputs=declared + [Output(v, ()) for v in lowered.refused])
    on_chip = trace.calls_for(outputs)
    assumptions = []
    if on_host:
        assumptions.append(f"that the host finishes the module's results, with {_listed(on_host)}")
    if trace.draws:
        assumptions.append(f"that the host draws and sends the numbers of {_listed(trace.draws)}")
    return Cut(trace, graph, lowered.values, outputs, on_chip, on_host, assumptions)


def _has_layers(trace: Trace, calls: list[Call]) -> bool:
    of_data = trace.following_from(fed_symbols(trace))
    parameters = trace.following_from(trace.weights) - of_data
    return any(
        call.op.overloadpacket in _LAYERS
        and call.results[0] in of_data
        and not parameters.isdisjoint(call.operands)
        for call in calls
    )


def _calls_across_batch(graph: Graph, lowered: Lowered) -> list[Call]:
    """Some of them, by translating the graph again with its nodes numbered."""
    nodes = [replace(node, name=f"#{n}", place=None) for n, node in enumerate(graph.nodes)]
    try:
        core.translate(replace(graph, nodes=nodes))
    except InputError as refusal:
        lines = [line for line in str(refusal).splitlines() if "across the samples" in line]
        return [lowered.calls[int(number)] for number in re.findall(r"'#(\d+)'", "".join(lines))]
    return []


def _listed(calls: list[Call]) -> str:
    names = ", ".join(dict.fromkeys(call.name for call in calls))
    return f"{names} ({calls[0].place})" if calls[0].place else names
