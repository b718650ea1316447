"""A trace as a graph of ONNX's operators."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from wafersim.nodes import Graph, Value
from wafersim.places import Place
from wafersim.pytorch.tracing.families import lowering_of
from wafersim.pytorch.tracing.literals import place_of_literal
from wafersim.pytorch.tracing.lowering import Lowering, Untranslatable, array_of, kind_of
from wafersim.pytorch.tracing.trace import Call, Symbol, Trace


@dataclass(frozen=True)
class Batch:
    size: int
    axes: Sequence[int | None]  # For each of `fed_symbols`.


@dataclass(frozen=True)
class Lowered:
    graph: Graph  # Without outputs.
    values: dict[Symbol, Value]
    calls: list[Call]  # The one that each node is part of.
    refused: list[Value]  # As outputs, these bring the recorder's refusals into the same message.


def fed_symbols(trace: Trace) -> list[Symbol]:
    """What the host sends in each step."""
    return [*trace.inputs, *(draw.results[0] for draw in trace.draws)]


def lower(trace: Trace, batch: Batch) -> Lowered:
    """An op without a lowering keeps its name, by which the translator refuses it."""
    graph, values = Graph(batch.size), {}
    for symbol, axis in zip(fed_symbols(trace), batch.axes, strict=True):
        name = trace.inputs.get(symbol, f"random_{symbol.number}")
        taken = any(weight.name == name for weight in trace.weights.values())
        values[symbol] = graph.input(name + "_" * taken, symbol.shape, kind_of(symbol.dtype), axis)
    for symbol, weight in trace.weights.items():
        values[symbol] = graph.weight(weight.name, array_of(weight.tensor), weight.trainable)
    calls: list[Call] = []
    for call in trace.calls_for(trace.outputs):
        for symbol in call.operands:
            if symbol not in values:
                values[symbol] = _constant(graph, trace.constants[symbol], call.place)
        results = _lower_call(Lowering(graph, trace, values, call))
        values.update(zip(call.results, results, strict=True))
        calls += [call] * (len(graph.nodes) - len(calls))
    refusals = dict.fromkeys(trace.refusals)
    refused = [
        graph.op(what, name=(at and at.module) or "forward", place=at) for what, at in refusals
    ]
    return Lowered(graph, values, calls, refused)


def _lower_call(g: Lowering) -> Sequence[Value]:
    call = g.call
    try:
        if (lower_op := lowering_of(call.op)) is None:
            raise Untranslatable("")
        if any(each.dtype.is_complex for each in call.operands):
            raise Untranslatable("of complex numbers")
        made = lower_op(g, *call.args, **call.kwargs)
    except Untranslatable as form:
        refused = f"torch.{call.name} {form}".strip()
        return g.op_with_outputs(len(call.results), refused, *call.operands)
    return [made] if isinstance(made, str) else made


def _constant(graph: Graph, tensor: torch.Tensor, used_at: Place | None) -> Value:
    """One that float16 cannot hold gets a node at the line that spells it, for a diagnosis."""
    if tensor.is_complex():
        return graph.op("a complex constant", place=used_at)
    elements = array_of(tensor)
    place = place_of_literal(elements, used_at)
    value = graph.constant(elements)
    return value if place is None else graph.op("Identity", value, place=place)
