"""The cure for a numerical fault, in the terms of a TensorFlow or Keras script."""

import re

from wafersim.faults import Fault
from wafersim.nodes import Node

_LARGEST_FLOAT16 = 65504


def advise(fault: Fault) -> str | None:
    """First what the script's own number calls for, and then the changes that cured a trial."""
    cure = " and ".join(_change(fault, key, value) for key, value in fault.cure.items())
    return "; or ".join(filter(None, [_for_constant(fault), cure])) or None


def _for_constant(fault: Fault) -> str | None:
    number = fault.constant
    if number is None:
        return None
    if number < -_LARGEST_FLOAT16:
        return f"mask with -1e4 in place of {number:g}, which {fault.format} cannot hold"
    if 0 < number < 1e-5 and fault.format == "float16":
        return f"use an epsilon of 1e-4 in place of {number:g}, which is 0 in {fault.format}"
    return None


def _change(fault: Fault, key: str, value: str) -> str:
    if key == "precision.policy":
        return _for_policy(value)
    if key == "precision.loss_scale":
        fixed = "" if value == "dynamic" else f", dynamic=False, initial_scale={value}"
        return f"wrap the optimizer: tf.keras.mixed_precision.LossScaleOptimizer(optimizer{fixed})"
    if key.startswith("optimizer."):
        return f"give the optimizer {key.removeprefix('optimizer.')}={value}"
    if re.fullmatch(r"model\.layers\.\d+\.epsilon", key):
        return f"give {_named(fault.node)} epsilon={value}"
    if key.startswith("precision.layers"):
        return " and ".join(dict.fromkeys(_for_layer(fault, name) for name in _layers(key, value)))
    return f"pass --set {key}={value} before the script's name"


def _for_policy(policy: str) -> str:
    if policy in ("float32", "mixed_float16", "mixed_bfloat16"):
        return (
            f'call tf.keras.mixed_precision.set_global_policy("{policy}") before making the model'
        )
    return f"pass --set precision.policy={policy} before the script's name"


def _layers(key: str, value: str) -> list[str]:
    if named := key.removeprefix("precision.layers").lstrip("."):
        return [named]
    return re.findall(r"([^\s{},:\"']+)[\"']?\s*:", value)


def _for_layer(fault: Fault, layer: str) -> str:
    node = next((each for each in fault.nodes_of(layer) if each.place), fault.node)
    return f'compute {_named(node)} in float32: dtype="float32" for a layer, tf.cast for other ops'


def _named(node: Node | None) -> str:
    if node is None:
        return "the layer"
    return f"{node.name} ({node.place})" if node.place else node.name
