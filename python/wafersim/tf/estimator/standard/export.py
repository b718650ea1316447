"""`tf.estimator.export`: a SavedModel that predicts."""

import os
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import tensorflow as tf

from wafersim.errors import bad_input
from wafersim.native import core
from wafersim.tf.estimator.standard.failures import cause_of_failure
from wafersim.tf.estimator.standard.model_graph import ModelGraph

v1 = tf.compat.v1


class ServingInputReceiver(NamedTuple):
    features: Any
    receiver_tensors: Any


class TensorServingInputReceiver(ServingInputReceiver):
    pass


class PredictOutput(NamedTuple):
    outputs: Any


def build_raw_serving_input_receiver_fn(
    features: Mapping[str, Any], default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    def receiver_fn() -> ServingInputReceiver:
        inputs = {
            name: v1.placeholder(each.dtype, [default_batch_size, *each.shape[1:]], name)
            for name, each in features.items()
        }
        return ServingInputReceiver(inputs, inputs)

    return receiver_fn


def _named(tensors: Any, default: str) -> Mapping[str, Any]:
    return tensors if isinstance(tensors, Mapping) else {default: tensors}


def store(
    model: ModelGraph, receiver: ServingInputReceiver, checkpoint: str, base: str, as_text: bool
) -> bytes:
    """Gives its folder, which is named after the time. A server never sees a part of it."""
    hidden = core.TemporaryFolder(base)
    try:
        _build(model, receiver, checkpoint, os.fspath(hidden.path / "model"), as_text)
        stamp = int(time.time())
        while os.path.exists(folder := os.path.join(base, str(stamp))):
            stamp += 1
        os.rename(hidden.path / "model", folder)
    except tf.errors.OpError as error:
        if (reason := cause_of_failure(error, hidden.path.name)) is None:
            raise
        cause = f"{base}: the model cannot be exported: {reason}"
        raise bad_input(cause, "free some space, or choose a folder on another disk") from None
    finally:
        del hidden
    return os.fsencode(folder)


def _build(
    model: ModelGraph, receiver: ServingInputReceiver, checkpoint: str, folder: str, as_text: bool
) -> None:
    outputs = {name: each.outputs for name, each in (model.spec.export_outputs or {}).items()}
    outputs.setdefault("serving_default", next(iter(outputs.values()), model.spec.predictions))
    with model.graph.as_default(), v1.Session() as session:
        v1.train.Saver().restore(session, checkpoint)
        inputs = _named(receiver.receiver_tensors, "input")
        signatures = {
            name: v1.saved_model.predict_signature_def(inputs, _named(each, "output"))
            for name, each in outputs.items()
        }
        builder = v1.saved_model.Builder(folder)
        builder.add_meta_graph_and_variables(
            session, [tf.saved_model.SERVING], signatures, main_op=v1.tables_initializer()
        )
        builder.save(as_text)
