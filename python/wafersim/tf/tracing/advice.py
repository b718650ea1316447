"""The cure for a numerical fault, in the terms of a TensorFlow or Keras script."""

import re

from wafersim.faults import Fault
from wafersim.nodes import Node

_LARGEST_FLOAT16 = 65504
_OF_LAYERS = "precision.layers"


def advise(fault: Fault) -> str | None:
    """First what the script's own number calls for, and then the changes that cured a trial."""
    others = {key: value for key, value in fault.cure.items() if not key.startswith(_OF_LAYERS)}
    layers = [
        name for key in fault.cure if key not in others for name in _layers(key, fault.cure[key])
    ]
    changes = [_change(fault, key, value) for key, value in others.items()]
    cure = " and ".join([*changes, _for_layers(fault, layers)] if layers else changes)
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
    return f"pass --set {key}={value} before the script's name"


def _for_policy(policy: str) -> str:
    if policy in ("float32", "mixed_float16", "mixed_bfloat16"):
        return (
            f'call tf.keras.mixed_precision.set_global_policy("{policy}") before making the model'
        )
    return f"pass --set precision.policy={policy} before the script's name"


def _layers(key: str, value: str) -> list[str]:
    if named := key.removeprefix(_OF_LAYERS).lstrip("."):
        return [named]
    return re.findall(r"([^\s{},:\"']+)[\"']?\s*:", value)


def _for_layers(fault: Fault, layers: list[str]) -> str:
    names = ", ".join(dict.fromkeys(_named(_node_of(fault, layer)) for layer in layers))
    return f'compute {names} in float32: dtype="float32" for a layer, tf.cast for other ops'


def _node_of(fault: Fault, layer: str) -> Node | None:
    """Element-wise ops of several of the script's layers may be one layer, named after one."""
    placed = [node for node in fault.nodes_of(layer) if node.place]
    return min(placed, key=lambda node: node.name != layer, default=fault.node)


def _named(node: Node | None) -> str:
    if node is None:
        return "the layer"
    return f"{node.name} ({node.place})" if node.place else node.name
