"""`wafersim.diagnose` for a Keras model, outside any script's run."""

import importlib
from typing import Any

import numpy as np
import tensorflow as tf

from wafersim.commands import answer
from wafersim.device import Device
from wafersim.errors import Error, bad_input
from wafersim.faults import Fault, diagnose_recording
from wafersim.flags import apply_flags, threads_of
from wafersim.recording import Recording
from wafersim.result import Result
from wafersim.tf.keras.eager import arrays_of
from wafersim.tf.keras.steps.graph import StepGraph
from wafersim.tf.keras.steps.program import Program
from wafersim.tf.keras.steps.recorder import record, watch_tapes
from wafersim.tf.keras.targets import is_keras_2
from wafersim.tf.tracing import advise, watch

_STEPS = {"train": "train_step", "eval": "test_step", "predict": "predict_step"}


def diagnose(model: Any, batch: Any, **flags: Any) -> Result:
    """Changes neither the model's weights nor its optimizer."""
    if batch is None or not hasattr(model, "fit") or not tf.executing_eagerly():
        cause = "a diagnosis of Keras needs a model, a batch, and eager execution"
        raise bad_input(cause, "call diagnose(model, inputs) or diagnose(model, (inputs, labels))")
    _watch(model)
    data = _data_of(model, batch)
    can_train = len(data) > 1 and getattr(model, "optimizer", None) is not None
    mode = flags.get("mode") or ("train" if can_train else "predict")
    if mode not in _STEPS or (mode != "predict" and not can_train):
        fix = "use predict, or train or eval with a compiled model and (inputs, labels)"
        raise bad_input(f"the mode {mode!r} does not suit this model and batch", fix)

    arrays = arrays_of(data)
    program = Program(_step_of(model, data, mode), arrays)
    policy = program.precision if program.trace.format else {}
    traced = program.model({"run.on_rule_error": "continue", **policy})
    apply_flags(traced.job, flags)
    threads, recording = threads_of(flags), Recording(program.batch)
    device = Device(traced, threads, recording, is_reported=False)
    for step in range(flags.get("steps") or 1):
        rate = program.optimizer.rate(step, True) if program.optimizer else None
        program.run(device, arrays, rate)
    return answer(diagnose_recording(traced, recording, threads, _advise))


def _watch(model: Any) -> None:
    watch()
    watch_tapes()
    importlib.import_module(f"wafersim.tf.keras.keras{2 if is_keras_2(model) else 3}").watch_steps()


def _step_of(model: Any, data: tuple[Any, ...], mode: str) -> StepGraph:
    try:
        return record(getattr(model, _STEPS[mode]), data, mode)
    except Error:
        raise
    except (TypeError, ValueError) as error:
        shapes = ", ".join(str(each.shape) for each in arrays_of(data))
        cause = f"Keras cannot run the model on a batch of {shapes}"
        raise bad_input(cause, "give what predict_on_batch or train_on_batch takes") from error


def _data_of(model: Any, batch: Any) -> tuple[Any, ...]:
    """Inputs, and labels and sample weights if there are any."""
    if isinstance(batch, tf.data.Dataset):
        batch = next(batch.as_numpy_iterator(), None)
    count = len(getattr(model, "inputs", None) or ()) if model.built else 0
    if count == 1 and isinstance(batch, list) and len(batch) == 2:
        rank = len(model.inputs[0].shape)
        batch = tuple(batch) if len(getattr(batch[0], "shape", ())) == rank else batch
    is_pair = isinstance(batch, tuple) and (count < 2 or tf.nest.is_nested(batch[0]))
    return tuple(map(_as_arrays, batch if is_pair else (batch,)))


def _as_arrays(given: Any) -> Any:
    if isinstance(given, dict):
        return {key: _as_arrays(each) for key, each in given.items()}
    if isinstance(given, list | tuple) and given and all(hasattr(each, "shape") for each in given):
        return tuple(map(_as_arrays, given))
    array = np.asarray(given)
    if array.dtype.kind in "OSU" or not array.ndim or not len(array):
        raise bad_input("the batch is not an array of samples", "give NumPy arrays of numbers")
    return array.astype(np.float32) if array.dtype == np.float64 else array


def _advise(fault: Fault) -> str | None:
    """There is no script before whose name a flag could go."""
    advice = advise(fault)
    return None if advice is None or "--set" in advice else advice
