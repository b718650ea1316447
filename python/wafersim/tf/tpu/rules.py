"""What a TPU asks of a Keras script."""

import math
from typing import Any

import tensorflow as tf

from wafersim.places import Place
from wafersim.script.rules import Rule
from wafersim.script.run import Flow, current
from wafersim.tf.keras.origins import origin_of
from wafersim.tf.keras.steps.graph import StepGraph
from wafersim.tf.keras.targets import Call, Target
from wafersim.tf.tpu import saving
from wafersim.tf.tpu.bfloat16 import layers_in_scope
from wafersim.tf.tracing.origins import Origin

_SET_POLICY = "tf.keras.mixed_precision.set_global_policy('mixed_bfloat16')"
NOT_FLOAT16 = Rule(
    "bfloat16-not-float16",
    "{what} is float16, and a TPU has no float16 matrix unit",
    f"use bfloat16 in its place: call {_SET_POLICY} before building the model",
    "warning",
)
SCOPE_NO_EFFECT = Rule(
    "bfloat16-scope-no-effect",
    "bfloat16_scope does nothing to Keras's layers, so {layers} still computes in float32",
    f"use a policy: call {_SET_POLICY} before building the model",
    "warning",
)
FLOAT32_OUTPUT = Rule(
    "float32-output",
    "the model's output is {dtype}, so the loss starts from rounded numbers",
    "cast it to float32, as with a last layer Activation('linear', dtype='float32')",
    "warning",
)
FIXED_BATCH = Rule(
    "fixed-batch",
    "the dataset's batches have no fixed size, and a TPU compiles for one",
    "call batch(n, drop_remainder=True)",
)
SHORT_BATCH = Rule(
    "fixed-batch",
    "a batch has {rows} samples and the others {batch}, and a TPU compiles for one size",
    "use a multiple of {batch} samples, or a dataset with batch({batch}, drop_remainder=True)",
    "warning",
)
_DEFAULT_BATCH = 32


class Tpu(Target):
    flow = Flow(
        "tpu-v3",
        Target.flow.advise,
        {**Target.flow.chip_fixes, **{each.id: each.fix for each in (NOT_FLOAT16, FLOAT32_OUTPUT)}},
    )

    def check_call(self, call: Call) -> None:
        if call.name == "fit":
            _check_batches(call)
        saving.check_ahead(call)

    def check_step(self, step: StepGraph) -> None:
        _check_float16(step)
        for output in step.outputs if step.loss is not None else ():
            _check_output(output, Origin(output.op).place)
        _check_scopes()

    def check_unused(self, model: Any) -> None:
        """Without a batch there is no step to trace, but the layers tell their types."""
        place = origin_of(model)
        types = [tf.as_dtype(each.dtype).name for each in getattr(model, "inputs", None) or ()]
        if "float16" in (*types, *(layer.compute_dtype for layer in model.layers)):
            current().report(NOT_FLOAT16, place, what="a tensor of the model")
        for output in getattr(model, "outputs", None) or ():
            _check_output(output, place)
        _check_scopes()

    def check_short_batch(self, rows: int, batch: int) -> None:
        current().report(SHORT_BATCH, rows=rows, batch=batch)


def _check_batches(call: Call) -> None:
    data = call.arguments.get("x")
    if isinstance(data, tf.compat.v2.data.Dataset):
        specs = tf.nest.flatten(data.element_spec)
        if any(each.shape.rank is None or each.shape.as_list()[:1] == [None] for each in specs):
            current().report(FIXED_BATCH, _batched_at(data))
        return
    first: Any = next(iter(tf.nest.flatten(data)), None)
    if not getattr(first, "shape", None) or first.shape[0] is None:
        return
    batch, steps = call.arguments.get("batch_size"), call.arguments.get("steps_per_epoch")
    rows = math.floor(first.shape[0] * (1 - (call.arguments.get("validation_split") or 0)))
    batch = batch or (math.ceil(rows / steps) if steps else _DEFAULT_BATCH)
    if rows > batch and rows % batch and (steps or math.inf) * batch > rows:
        current().report(SHORT_BATCH, rows=rows % batch, batch=batch)


def _batched_at(dataset: Any) -> Place | None:
    """The line of the last `batch` in the pipeline."""
    dataset = vars(dataset).get("_dataset", dataset)  # TensorFlow 1 wraps each stage.
    if "Batch" in type(dataset).__name__ or not dataset._inputs():
        return origin_of(dataset)
    return _batched_at(dataset._inputs()[0])


def _check_float16(step: StepGraph) -> None:
    ops = [op for op in step.ops_of_model() if Origin(op).format == "float16"]
    places = (Origin(op).place for op in sorted(ops, key=lambda op: op._id))
    if ops:
        place = next((each for each in places if each and each.module), None)
        what = f"a tensor in {place.module}" if place else "a tensor of the model"
        current().report(NOT_FLOAT16, place, what=what)


def _check_output(output: Any, place: Place | None) -> None:
    if (dtype := tf.as_dtype(output.dtype)) in (tf.float16, tf.bfloat16):
        current().report(FLOAT32_OUTPUT, place, dtype=dtype.name)


def _check_scopes() -> None:
    for place, layers in layers_in_scope().items():
        if names := [each.name for each in layers if _ignores_scope(each)]:
            current().report(SCOPE_NO_EFFECT, place, layers=", ".join(names))


def _ignores_scope(layer: Any) -> bool:
    is_leaf = not hasattr(layer, "layers")
    return is_leaf and bool(layer.weights) and layer.compute_dtype == "float32"


TPU = Tpu()
