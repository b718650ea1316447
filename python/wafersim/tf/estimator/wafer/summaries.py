"""Summaries, which the wafer does not compute."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from weakref import WeakKeyDictionary

import tensorflow as tf

from wafersim.script.run import current
from wafersim.tf.estimator.standard.model_graph import ModelGraph
from wafersim.tf.estimator.wafer import rules
from wafersim.tf.estimator.walk import Op, Tensor, ancestors, place_of

_SUMMARY = re.compile(r"(Write)?(Scalar|Histogram|Image|Audio|Tensor)Summary(V2)?|WriteSummary")

_open_contexts: list[bool] = []
_is_enabled: WeakKeyDictionary[Op, bool] = WeakKeyDictionary()


def _summaries(graph: tf.Graph) -> list[Op]:
    return [op for op in graph.get_operations() if _SUMMARY.fullmatch(op.type)]


@contextmanager
def _summaries_are(enabled: bool) -> Iterator[None]:
    """It may stand within `model_fn`, or around `train`. The innermost decides."""
    graph = tf.compat.v1.get_default_graph()
    before = len(_summaries(graph))
    _open_contexts.append(enabled)
    try:
        yield
    finally:
        _open_contexts.pop()
    for op in _summaries(graph)[before:]:
        _is_enabled.setdefault(op, enabled)


def cs1_enable_summaries() -> AbstractContextManager[None]:
    """The host writes those that need no more from the wafer than the loss."""
    return _summaries_are(enabled=True)


def cs1_disable_summaries() -> AbstractContextManager[None]:
    """They are left out without a warning."""
    return _summaries_are(enabled=False)


def check_summaries(model: ModelGraph) -> list[Tensor]:
    """Warns of those that are left out, and gives the others."""
    data = {each.op for each in model.inputs}
    kept = []
    for op in _summaries(model.graph):
        enabled = _is_enabled.get(op, _open_contexts[-1] if _open_contexts else None)
        if enabled and op.outputs and not data & ancestors([op], lambda t: t is model.spec.loss):
            kept.append(op.outputs[0])
        elif enabled is not False:
            current().report(rules.NO_SUMMARIES, place_of(op), name=op.name)
    return kept
