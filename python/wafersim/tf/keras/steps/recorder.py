"""Traces a step that is written for eager TensorFlow, such as `train_step`.

No gradient is built: the chip needs only the loss, the variables and the optimizer.
"""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import tensorflow as tf
from tensorflow.__internal__ import autograph
from tensorflow.python.eager import wrap_function
from tensorflow.python.eager.polymorphic_function.polymorphic_function import Function

from wafersim.errors import Error, bad_input
from wafersim.patching import around
from wafersim.places import Place, caller, is_users
from wafersim.tf.keras.steps.graph import HostFunction, StepGraph
from wafersim.tf.keras.steps.marks import Clipping, Marks
from wafersim.tf.tracing.origins import Origin
from wafersim.tf.tracing.unfolding import may_write


@dataclass
class _Gradients:
    loss: Any
    sources: list[Any]
    place: Place | None


@dataclass
class _Update:
    optimizer: Any
    pairs: list[tuple[Any, Any]]
    place: Place | None


@dataclass
class _Notes:
    gradients: list[_Gradients] = field(default_factory=list)
    updates: list[_Update] = field(default_factory=list)
    marks: Marks = field(default_factory=Marks)
    losses: list[Any] = field(default_factory=list)
    outputs: Any = ()
    inputs: list[tf.Tensor] = field(default_factory=list)
    results: Any = None


_notes: _Notes | None = None


def is_recording() -> bool:
    return _notes is not None


def record(function: Callable[[Any], Any], data: Any, mode: str | None) -> StepGraph:
    """Without a `mode`, the step trains if it applies gradients."""
    global _notes
    flat = tf.nest.flatten(data)

    def step(*inputs: tf.Tensor) -> None:
        given = iter(inputs)
        symbolic = [None if each is None else next(given) for each in flat]
        notes = _start_notes(list(inputs))
        notes.results = function(tf.nest.pack_sequence_as(data, symbolic))

    try:
        specs = [_spec_of(each) for each in flat if each is not None]
        concrete = tf.function(step).get_concrete_function(*specs)
        notes = _notes
    finally:
        _notes = None
    assert notes is not None
    return _graph_of(concrete.graph, notes, mode or ("train" if notes.updates else "eval"))


@tf.autograph.experimental.do_not_convert
def _start_notes(inputs: list[tf.Tensor]) -> _Notes:
    """Afresh for each tracing: a function that makes variables is traced twice."""
    global _notes
    _notes = _Notes(inputs=inputs)
    return _notes


def _spec_of(value: Any) -> tf.TensorSpec:
    if isinstance(value, tf.SparseTensor | tf.RaggedTensor):
        raise _refusal(None, f"a batch holds a {type(value).__name__}", "pad it to a dense tensor")
    tensor = tf.convert_to_tensor(value)
    return tf.TensorSpec([None, *tensor.shape[1:]] if tensor.shape.rank else [], tensor.dtype)


def _graph_of(graph: Any, notes: _Notes, mode: str) -> StepGraph:
    update = _only_update(notes) if mode == "train" else None
    if update is None and notes.gradients:
        cause = "GradientTape.gradient is called in a step that does not train"
        raise _refusal(notes.gradients[0].place, cause, "take such gradients outside the step")
    trainable = [variable for _, variable in update.pairs] if update else []
    # Keras 3 wraps its variables, and its optimizers know only the wrappers.
    by_handle = {id(each.handle): each for each in (*graph.variables, *trainable)}
    loss = notes.gradients[0].loss if update else notes.losses[-1] if notes.losses else None
    results = notes.results
    graph.control_outputs = []  # The tracer would take the metrics' updates for the chip's.

    def on_host(given: list[tf.Tensor], effects: list[tf.Operation]) -> HostFunction:
        whole = wrap_function.WrappedFunction(graph, wrap_function.VariableHolder())
        part = whole.prune(given, [_tensors_in(results), effects])

        def run(values: Iterable[Any]) -> Any:
            pairs = zip(values, given, strict=True)
            fed = [tf.constant(value, tensor.dtype) for value, tensor in pairs]
            made = iter(part._call_flat(fed, part.captured_inputs)[0])  # Spares a call's checks.
            return tf.nest.map_structure(lambda x: next(made) if tf.is_tensor(x) else x, results)

        return run

    return StepGraph(
        mode=mode,
        inputs=notes.inputs,
        results=results,
        variables={inner.op: by_handle[id(h)] for h, inner in graph.captures if id(h) in by_handle},
        effects=[op for op in graph.get_operations() if may_write(op) or op.type == "PrintV2"],
        on_host=on_host,
        read=lambda variables: [each.numpy() for each in variables],
        write=_assign,
        loss=None if mode == "predict" else loss,
        outputs=_tensors_in(results if mode == "predict" else notes.outputs),
        optimizer=update and update.optimizer,
        trainable=trainable,
        clipping=_clipping_of(update, notes) if update else {},
    )


def _tensors_in(nested: Any) -> list[tf.Tensor]:
    return [each for each in tf.nest.flatten(nested) if tf.is_tensor(each)]


def _assign(pairs: list[tuple[Any, Any]]) -> None:
    for variable, values in pairs:
        variable.assign(values)


def _only_update(notes: _Notes) -> _Update:
    if len(notes.updates) != 1 or len(notes.gradients) != 1:
        raise _refusal(
            next((each[-1].place for each in (notes.updates, notes.gradients) if each), None),
            f"a step of training calls GradientTape.gradient {len(notes.gradients)} times and "
            f"apply_gradients {len(notes.updates)} times, and the chip does each once",
            "minimize one loss with one optimizer; for a GAN, compile a model for each part",
        )
    return notes.updates[0]


def _clipping_of(update: _Update, notes: _Notes) -> Clipping:
    if (clipping := notes.marks.clipping_of(update.pairs, notes.results)) is None:
        raise _refusal(
            update.place,
            "the gradients are changed or read, but never leave the chip",
            "apply them as they are, or clip them all alike with one of tf.clip_by_global_norm, "
            "clip_by_norm and clip_by_value",
        )
    return clipping


def _refusal(place: Place | None, cause: str, fix: str) -> Error:
    place = place or caller()
    return bad_input(f"{place}: {cause}" if place else cause, fix)


# What a framework's functions do while a step is recorded.


def _line() -> Place | None:
    """An op knows it even in code that AutoGraph has rewritten."""
    return Origin(tf.no_op()).place


def _note_gradients(original: Any, tape: Any, target: Any, sources: Any, *a: Any, **k: Any) -> Any:
    if _notes is None:
        return original(tape, target, sources, *a, **k)
    flat = tf.nest.flatten(sources)
    marks = [_notes.marks.of(each) for each in flat]
    loss = target if tf.is_tensor(target) else tf.add_n(tf.nest.flatten(target))
    total = tf.reduce_sum(loss) if loss.shape.rank else loss
    _notes.gradients.append(_Gradients(total, flat, _line()))
    return tf.nest.pack_sequence_as(sources, marks)


def _note_clipping(original: Any, *args: Any, **kwargs: Any) -> Any:
    clipped = None
    if _notes is not None and _notes.marks.has_any((args, kwargs)):
        clipped = getattr(_notes.marks, original.__name__)(*args, **kwargs)
    return original(*args, **kwargs) if clipped is None else clipped


def _note_update(original: Any, optimizer: Any, grads_and_vars: Any, *a: Any, **k: Any) -> Any:
    if _notes is None:
        return original(optimizer, grads_and_vars, *a, **k)
    _notes.updates.append(_Update(optimizer, list(grads_and_vars), _line()))
    return None


def _note_lists(original: Any, optimizer: Any, grads: Any, trainable_variables: Any = None) -> Any:
    if _notes is None:
        return original(optimizer, grads, trainable_variables)
    variables = trainable_variables or _notes.gradients[-1].sources
    return _note_update(original, optimizer, zip(grads, variables, strict=True))


def _note_minimum(
    original: Any, optimizer: Any, loss: Any, var_list: Any, *a: Any, **k: Any
) -> Any:
    if _notes is None:
        return original(optimizer, loss, var_list, *a, **k)
    value = loss() if callable(loss) else loss
    variables = tf.nest.flatten(var_list() if callable(var_list) else var_list)
    gradients = _note_gradients(original, None, value, variables)
    return _note_update(original, optimizer, zip(gradients, variables, strict=True))


def _leave_unscaled(original: Any, optimizer: Any, value: Any) -> Any:
    """The chip scales the loss itself."""
    return original(optimizer, value) if _notes is None else value


def _note_loss(original: Any, *args: Any, **kwargs: Any) -> Any:
    loss = original(*args, **kwargs)
    if _notes is not None and tf.is_tensor(loss):
        _notes.losses.append(loss)
        _notes.outputs = inspect.signature(original).bind(*args, **kwargs).arguments.get("y_pred")
    return loss


def _inline(original: Any, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """A `tf.function` of the script's would keep its loss in a graph of its own."""
    if _notes is not None:
        code = getattr(inspect.unwrap(function.python_function), "__code__", None)
        if code is not None and is_users(code.co_filename):
            converting = autograph.control_status_ctx()
            return autograph.tf_convert(function.python_function, converting)(*args, **kwargs)
    return original(function, *args, **kwargs)


_OF_OPTIMIZERS: dict[str, Callable[..., Any]] = {
    "apply_gradients": _note_update,
    "apply": _note_lists,
    "minimize": _note_minimum,
    "scale_loss": _leave_unscaled,
    "get_scaled_loss": _leave_unscaled,
    "get_unscaled_gradients": _leave_unscaled,
}


@cache
def watch_tapes() -> None:
    around(Function, "__call__")(_inline)
    around(tf.GradientTape, "gradient")(_note_gradients)
    for name in ("clip_by_value", "clip_by_norm", "clip_by_global_norm"):
        around(tf, name)(_note_clipping)
    around(tf.compat.v1.train.Optimizer, "apply_gradients")(_note_update)


def watch_optimizers(*classes: type) -> None:
    for each in classes:
        for name in _OF_OPTIMIZERS.keys() & vars(each):
            around(each, name)(_OF_OPTIMIZERS[name])


def watch_loss(owner: type, name: str) -> None:
    """The method that gives a step's whole loss."""
    around(owner, name)(_note_loss)
