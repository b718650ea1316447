"""A diagnosis of a traced model, told by its modules and lines."""

import json
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wafersim.native import core
from wafersim.nodes import Graph, Node, Stored
from wafersim.places import Place
from wafersim.recording import Recording
from wafersim.traced import TracedModel


@dataclass(frozen=True)
class Fault:
    rule: str  # As in docs/diagnose.md, and so are the next two.
    phase: str
    format: str
    node: Node | None
    constant: float | None  # The script's own number that is at fault, if one is.
    cure: Mapping[str, str]  # Keys and their values as YAML, with which a run had no fault.
    nodes_of: Callable[[str], list[Node]]  # For the layers that those keys name.
    fed: float | None = None  # The largest number at fault if no node holds it, as from an input.


# The cure in the terms of a script's API. With None the finding keeps the flags that cure it.
Advice = Callable[[Fault], str | None]

_OF_CONSTANTS = {"constant-overflow", "constant-flushed", "overflow", "silent-saturation"}
# A value that comes out of one of these is no longer the constant that went in.
_MIXING_OPS = {"MatMul", "Gemm", "Conv", "ConvTranspose", "Einsum", "Softmax"}


def diagnose_recording(
    model: TracedModel, recording: Recording, threads: int, advise: Advice
) -> core.Result:
    """Takes the steps again beside the float32 shadow, and looks for a cure."""
    found = recording.replay(model.job).diagnose(threads, False)
    result = json.loads(found.json())
    diagnosis = result.get("diagnosis")
    if diagnosis is None:
        return found
    for finding in result["findings"]:
        same = ("rule", "layer", "step")
        faults = (f for f in diagnosis["faults"] if all(f[k] == finding.get(k) for k in same))
        if (fault := next(faults, None)) is not None:
            cure = diagnosis.get("cure", {}).get("set", {}) if fault["harmful"] else {}
            _retell(finding, _located(model, fault, cure), advise)
    found.set_findings(_each_once(result["findings"]))
    if recording.steps_left_out:
        found.assume(
            f"that {len(recording.steps):,} steps show the fault: {recording.steps_left_out:,} "
            "more had a short batch, or came after a gigabyte of data"
        )
    return found


def _retell(finding: dict[str, Any], fault: Fault, advise: Advice) -> None:
    place: Place | None = fault.node.place if fault.node else None
    if place is not None:
        where = f"{place}, in {place.module}" if place.module else str(place)
        finding.update(message=f"{where}: {finding['message']}", file=place.file, line=place.line)
    if fault.rule == "overflow" and fault.constant is not None:
        finding["rule"] = "constant-overflow"  # It only came through float32 ops first.
    finding["fix"] = advise(fault) or finding["fix"]


def _each_once(findings: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Of those that differ only in their step, the first."""
    firsts: dict[tuple[Any, ...], dict[str, Any]] = {}
    for each in findings:
        firsts.setdefault(tuple(map(each.get, ("rule", "severity", "layer", "line", "fix"))), each)
    return list(firsts.values())


def _located(model: TracedModel, fault: Mapping[str, Any], cure: Mapping[str, str]) -> Fault:
    nodes = model.nodes_of(fault["layer"])
    node, constant, fed = _likeliest(nodes, fault["op"]), None, None
    if fault["rule"] in _OF_CONSTANTS and fault["phase"] == "forward":
        numbers = [number for number in fault["operands"] or [fault["exact"]] if number]
        holders = _holders(model.graph, nodes, numbers, fault["rule"].startswith("constant"))
        node, constant = next(holders, (node, None))
        fed = max(numbers, key=abs, default=None) if constant is None else None
    rule, phase, format = fault["rule"], fault["phase"], fault["format"]
    return Fault(rule, phase, format, node, constant, cure, model.nodes_of, fed)


def _likeliest(nodes: Sequence[Node], op: str) -> Node | None:
    """The node that is named as the op is, or else the first that does more than move values."""
    moves = {"Reshape", "Transpose", "Expand", "Cast", "Identity", "Squeeze", "Unsqueeze"}
    ranked = sorted(
        (node for node in nodes if node.place is not None),
        key=lambda node: (not op.lower().startswith(node.op.lower()), node.op in moves),
    )
    return ranked[0] if ranked else None


def _holders(
    graph: Graph, nodes: Sequence[Node], numbers: Sequence[float], in_any_case: bool
) -> Iterator[tuple[Node, float]]:
    """These nodes and those that feed them, the nearest first, where they hold such a number.

    Unless `in_any_case`, only a number that float16 cannot hold counts.
    """
    numbers = [n for n in numbers if in_any_case or abs(n) > float(np.finfo(np.float16).max)]
    makers = {value: node for node in graph.nodes for value in node.outputs}
    waiting, seen = deque(nodes), {node.outputs[0] for node in nodes}
    while waiting:
        node = waiting.popleft()
        given = [graph.stored.get(value) for value in node.inputs]
        for each in (*given, *node.attributes.values()):
            values = each.values if isinstance(each, Stored) and not each.is_weight else each
            if isinstance(values, list | np.ndarray) and node.place is not None:
                yield from ((node, n) for n in numbers if np.isclose(values, n, atol=0).any())
        for maker in (makers[value] for value in node.inputs if value in makers):
            if maker.outputs[0] not in seen and maker.op not in _MIXING_OPS:
                seen.add(maker.outputs[0])
                waiting.append(maker)
