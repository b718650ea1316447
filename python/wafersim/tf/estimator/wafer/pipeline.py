"""What the ops of a tf.data pipeline say about its batches and its end."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import tensorflow as tf

from wafersim.places import Place
from wafersim.script.run import current
from wafersim.tf.estimator.standard.model_graph import ModelGraph
from wafersim.tf.estimator.wafer import rules
from wafersim.tf.estimator.walk import Op, ancestors, place_of
from wafersim.tf.tracing.unfolding import body_of

_STAGE = re.compile(r"\w*Dataset(V\d)?")
_BATCH = re.compile(r"(Padded|Parallel|MapAnd)?BatchDataset(V\d)?")
_NESTING = re.compile(r"\w*(FlatMap|Interleave)Dataset(V\d)?")
_OPAQUE = {"GeneratorDataset", "TakeWhileDataset"}
_ADD_BATCH = "end the pipeline with batch(size, drop_remainder=True)"


@dataclass(frozen=True)
class Ending:
    stage: Op
    is_certain: bool = True  # A generator may go on for ever.


def _upstream(stage: Op) -> list[Op]:
    return [each.op for each in stage.inputs if each.dtype == tf.variant and _is_stage(each.op)]


def _is_stage(op: Op) -> bool:
    return _STAGE.fullmatch(op.type) is not None


def _last_stage(graph: tf.Graph) -> Op | None:
    return next(filter(_is_stage, reversed(graph.get_operations())), None)


def _chain(stage: Op | None) -> Iterator[Op]:
    """From the last stage to the source, by each one's first input."""
    while stage is not None:
        yield stage
        stage = next(iter(_upstream(stage)), None)


def _inner_stage(stage: Op) -> Op | None:
    """The last of the pipeline that `flat_map` or `interleave` makes for each element."""
    return _last_stage(body_of(stage.graph, stage.get_attr("f").name))


def _ending(stage: Op) -> Ending | None:
    """None if the data never ends."""
    endings = [_ending(each) for each in _upstream(stage)]
    if stage.type in ("RepeatDataset", "TakeDataset"):
        count = tf.get_static_value(stage.inputs[1])
        if count is None:
            return Ending(stage, is_certain=False)
        if stage.type == "TakeDataset":
            return endings[0] if count < 0 else Ending(stage)
        return None if count < 0 or not endings[0] else Ending(stage, endings[0].is_certain)
    if stage.type.startswith("RandomDataset"):
        return None
    if stage.type in _OPAQUE or not endings:
        return Ending(stage, is_certain=stage.type not in _OPAQUE)
    if _NESTING.fullmatch(stage.type) and endings[0] is not None:
        inner = _inner_stage(stage)
        within = _ending(inner) if inner is not None else Ending(stage, is_certain=False)
        return within and Ending(endings[0].stage, endings[0].is_certain and within.is_certain)
    if stage.type == "DirectedInterleaveDataset":  # The first input chooses among the others.
        return endings[0] or (endings[1] if all(endings[1:]) else None)
    if stage.type == "ConcatenateDataset":
        return endings[1] if all(endings) else None
    return next(filter(None, endings), None)


class Pipeline:
    """To be made before the model is, whose `model_fn` might have pipelines too."""

    def __init__(self, model: ModelGraph, input_fn: Place | None) -> None:
        self._inputs = model.inputs
        self._last = _last_stage(model.graph)
        if not any("Iterator" in op.type for op in ancestors(self._inputs)):
            self._last = None  # Constants or random numbers, which never end.
        self._batch = next((op for op in _chain(self._last) if _BATCH.fullmatch(op.type)), None)
        self._input_fn = input_fn
        self._ending = self._last and _ending(self._last)

    @property
    def is_endless(self) -> bool:
        return self._last is not None and self._ending is None

    @property
    def may_end(self) -> bool:
        """Whether only running it can tell."""
        return self._ending is not None and not self._ending.is_certain

    def check_batches(self) -> None:
        shapes = [each.shape for each in self._inputs]
        is_fixed = all(shape.rank and shape.as_list()[0] for shape in shapes)
        if self._batch is None and (not is_fixed or len({int(x[0]) for x in shapes}) > 1):
            if any(shape.rank is not None for shape in shapes):
                self._report_batch("the data has no batch of a fixed size", _ADD_BATCH)
        elif self._batch is None:
            return
        elif not is_fixed and not tf.get_static_value(self._batch.inputs[-1]):
            self._report_batch("the last batch may be short", "pass drop_remainder=True to batch")
        elif "Padded" in self._batch.type and not all(each.is_fully_defined() for each in shapes):
            self._report_batch("each batch is padded to its own length", "pass padded_shapes=")

    def check_end(self) -> None:
        if self._ending is not None and self._ending.is_certain:
            self.report_end()

    def report_end(self, batches: int | None = None) -> None:
        stage = self._ending.stage if self._ending else None
        cause, fix = {
            "RepeatDataset": ("this repeat has a count", "call repeat() without a count"),
            "TakeDataset": ("take ends the data", "call repeat() after it"),
        }.get(getattr(stage, "type", ""), ("the data ends", "call repeat() before batch"))
        if cause == "the data ends":
            stage = self._batch
        if batches is not None:
            cause = f"the data ended after {batches:,} of them"
        current().report(rules.INFINITE_DATASET, self._place(stage), cause=cause, fix=fix)

    def _report_batch(self, cause: str, fix: str) -> None:
        current().report(rules.FIXED_BATCH, self._place(self._batch), cause=cause, fix=fix)

    def _place(self, stage: Op | None) -> Place | None:
        places = (place_of(each) for each in (stage, self._last) if each is not None)
        return next(filter(None, places), self._input_fn)
