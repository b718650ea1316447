"""Which layer, and which line of the user's, an op comes from."""

import functools
import inspect
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow.python.framework import ops
from tensorflow.python.util import tf_stack

from wafersim.places import Place, first_of_users
from wafersim.script.imports import after_import

_LAYER_MODULES = (
    "keras.src.layers.layer",
    "tf_keras.src.engine.base_layer",
    "tf_keras.src.engine.base_layer_v1",
)


@dataclass(frozen=True)
class _Call:
    """A call of a Keras layer."""

    path: tuple[str, ...]
    runs_its_layers: bool  # It is a functional or Sequential model, so no line calls them.
    # In such a model: the line that calls the model, and the one that made the layer.
    outside: Place | None = None
    made: Place | None = None


class _Running(threading.local):
    call: _Call | None = None


_running = _Running()
_made: WeakKeyDictionary[Any, Place | None] = WeakKeyDictionary()
_calls: WeakKeyDictionary[Any, dict[str, _Call]] = WeakKeyDictionary()  # By graph and op.
_unrounded: WeakKeyDictionary[Any, dict[str, NDArray[Any]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Origin:
    op: Any = None  # TensorFlow's.
    outer: "Origin | None" = None  # The op that calls the function in which it stands.

    @property
    def is_in_layer(self) -> bool:
        """Of Keras's, other than the model itself."""
        return self._call is not None and len(self._call.path) > 0

    @property
    def name(self) -> str:
        """Its Keras layer's, or else its name scope's."""
        if self._call is not None and self.is_in_layer:
            return self._call.path[-1]
        if self.op is None:
            return "loss"
        return str(self.op.name.rpartition("/")[0] or self.op.name)

    @functools.cached_property
    def place(self) -> Place | None:
        if self.op is None:
            return None
        place = _users_place(self.op.traceback) or (self.outer.place if self.outer else None)
        call = self._call
        if call is not None and call.made is not None and place in (None, call.outside):
            place = call.made
        scope = self.op.name.rpartition("/")[0]
        return place and replace(place, module="/".join(call.path) if call else scope)

    @property
    def format(self) -> str | None:
        """The 16-bit format in which it computes."""
        tensors = (*self.op.inputs, *self.op.outputs) if self.op is not None else ()
        names = (each.dtype.base_dtype.name for each in tensors)
        return next((name for name in names if name in ("float16", "bfloat16")), None)

    @property
    def _call(self) -> _Call | None:
        own = _calls.get(self.op.graph, {}).get(self.op.name) if self.op is not None else None
        return own or (self.outer._call if self.outer else None)


def unrounded_value(op: Any) -> NDArray[Any] | None:
    """Of a 16-bit `Const`, as the script gave it."""
    return _unrounded.get(op.graph, {}).get(op.name)


@functools.cache
def watch() -> None:
    """From now on, notes what a graph forgets: its layers, and its constants before rounding."""
    ops._create_graph_constant = _noting_value(ops._create_graph_constant)
    for name in _LAYER_MODULES:
        after_import(name, _watch_layers)
    after_import("keras.src.ops.operation", _watch_operations)


def _watch_layers(module: Any) -> None:
    module.Layer.__init__ = _noting_line(module.Layer.__init__)
    module.Layer.__call__ = _noting_ops(module.Layer.__call__)


def _watch_operations(module: Any) -> None:
    """Those of `keras.ops` are steps of a functional model as layers are, and have names too."""
    call = module.Operation.__call__
    noting = _noting_ops(call)

    @_wrapping(call)
    def call_operation(operation: Any, *arguments: Any, **keywords: Any) -> Any:
        is_layer = hasattr(operation, "dtype_policy")  # Its call has been noted already.
        if is_layer or _running.call is None or not _running.call.runs_its_layers:
            return call(operation, *arguments, **keywords)
        return noting(operation, *arguments, **keywords)

    module.Operation.__call__ = call_operation


def _users_place(stack: Iterable[Any]) -> Place | None:
    frames = ((frame.filename, frame.lineno) for frame in reversed(list(stack)))
    return first_of_users(each for each in frames if "__autograph_generated" not in each[0])


def _wrapping(original: Any) -> Callable[[Any], Any]:
    def wrap(wrapper: Any) -> Any:
        wrapper.autograph_info__ = None  # AutoGraph leaves such a function as it is.
        wrapper.__signature__ = inspect.signature(original)  # Keras reads it for its configs.
        return functools.wraps(original)(wrapper)

    return wrap


def _noting_value(create: Any) -> Any:
    @_wrapping(create)
    def noting(value: Any, *arguments: Any, **keywords: Any) -> Any:
        tensor = create(value, *arguments, **keywords)
        if tensor.dtype in (tf.float16, tf.bfloat16):
            exact = np.asarray(value, np.float32)
            if exact.size in (1, tensor.shape.num_elements()):
                noted = _unrounded.setdefault(tensor.graph, {})
                noted[tensor.op.name] = np.resize(exact, tensor.shape.as_list())
        return tensor

    return noting


def _noting_line(initialize: Any) -> Any:
    @_wrapping(initialize)
    def noting(layer: Any, *arguments: Any, **keywords: Any) -> None:
        initialize(layer, *arguments, **keywords)
        _made[layer] = _users_place(tf_stack.extract_stack())

    return noting


def _call_of(layer: Any, outer: _Call | None) -> _Call:
    kinds = {each.__name__ for each in type(layer).__mro__}
    runs_its_layers = bool(kinds & {"Functional", "Sequential"})
    if outer is None:
        return _Call(() if "Model" in kinds else (layer.name,), runs_its_layers)
    call = _Call((*outer.path, layer.name), runs_its_layers, outer.outside, outer.made)
    if outer.runs_its_layers:
        return replace(call, outside=_users_place(tf_stack.extract_stack()), made=_made.get(layer))
    return call


def _noting_ops(call_layer: Any) -> Any:
    @_wrapping(call_layer)
    def noting(layer: Any, *arguments: Any, **keywords: Any) -> Any:
        if tf.executing_eagerly():
            return call_layer(layer, *arguments, **keywords)
        graph, outer = ops.get_default_graph(), _running.call
        first = graph.version  # It counts the ops.
        call = _running.call = _call_of(layer, outer)
        try:
            return call_layer(layer, *arguments, **keywords)
        finally:
            _running.call = outer
            noted = _calls.setdefault(graph, {})
            for op in graph.get_operations()[first:]:
                noted.setdefault(op.name, call)

    return noting
