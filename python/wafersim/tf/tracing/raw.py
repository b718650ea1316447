"""TensorFlow's ops, called by their type."""

import inspect
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import tensorflow as tf
from tensorflow.python.eager.context import eager_mode
from tensorflow.python.framework import op_def_registry

__all__ = ["call", "eager_mode", "is_stateful"]


def is_stateful(type: str) -> bool:
    return bool(op_def_registry.get(type).is_stateful)


@cache
def _signature(type: str) -> tuple[Sequence[Any], Sequence[str]]:
    """An op's inputs, and the parameters of its function, which start with them."""
    function = getattr(tf.raw_ops, type)
    return op_def_registry.get(type).input_arg, list(inspect.signature(function).parameters)


def call(type: str, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> list[Any]:
    """Runs the op in eager mode, and otherwise adds it to the default graph."""
    declared, parameters = _signature(type)
    arguments = {name: attributes[name] for name in parameters if name in attributes}
    if type == "Squeeze":  # Its function has another name for this attribute.
        arguments["axis"] = attributes["squeeze_dims"]
    left = list(inputs)
    for name, each in zip(parameters, declared, strict=False):
        if each.number_attr or each.type_list_attr:
            count = attributes.get(each.number_attr, len(attributes.get(each.type_list_attr, ())))
            arguments[name], left = left[:count], left[count:]
        else:
            arguments[name] = left.pop(0)
    return list(tf.nest.flatten(getattr(tf.raw_ops, type)(**arguments)))
