"""Calls a Keras model in a graph other than its own."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import tensorflow as tf
from tensorflow.python.framework import ops
from tf_keras.src.engine import training_v1
from tf_keras.src.utils import version_utils

from wafersim.tf.estimator.walk import Variable


def copies_of(variables: Sequence[Variable], values: Sequence[Any]) -> list[Variable]:
    """In the default graph, under the same names."""
    return [
        tf.Variable(value, variable.trainable, name=variable.name.partition(":")[0])
        for variable, value in zip(variables, values, strict=True)
    ]


def _as_constant(tensor: Any, dtype: Any = None, name: str | None = None) -> Any:
    return tensor if tf.executing_eagerly() else tf.constant(tensor.numpy(), dtype)


@contextmanager
def borrowed(
    model: Any, variables: Sequence[Variable], copies: Sequence[Variable]
) -> Iterator[None]:
    """Meanwhile its variables stand for their copies. Unlike cloning, this suits any model."""
    is_modern = not isinstance(model, training_v1.Model)
    with ExitStack() as stack:
        for variable, copy in zip(variables, copies, strict=True):
            inner = getattr(variable, "_variable", variable)  # Under a mixed policy it is wrapped.
            for name in ("_handle", "_graph_element", "_in_graph_mode"):
                stack.enter_context(mock.patch.object(inner, name, getattr(copy, name)))
        stack.enter_context(mock.patch.object(ops._EagerTensorBase, "__tf_tensor__", _as_constant))
        # Keras would change the base class of existing layers to suit a graph.
        stack.enter_context(mock.patch.object(version_utils, "should_use_v2", lambda: is_modern))
        yield
