"""Ops that leave nothing in a program, or a plainer op."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from wafersim.tf.tracing.program import Op, Program, Source, Tensor, Write, constant

# How each combines its operand with the variable.
WRITES = {
    "Assign": None,
    "AssignVariableOp": None,
    "AssignAdd": "AddV2",
    "AssignAddVariableOp": "AddV2",
    "AssignSub": "Sub",
    "AssignSubVariableOp": "Sub",
    "ResourceScatterUpdate": None,
    "ResourceScatterAdd": None,
    "ResourceScatterSub": None,
    "ResourceScatterNdUpdate": None,
    "ResourceStridedSliceAssign": None,
}
_WITHOUT_EFFECT = {
    "CheckNumerics",
    "CheckNumericsV2",
    "EnsureShape",
    "Identity",
    "IdentityN",
    "PlaceholderWithDefault",
    "PreventGradient",
    "Print",
    "ReadVariableOp",
    "RefIdentity",
    "Snapshot",
}
_SAME_AS = {
    "Add": "AddV2",
    "BatchMatMul": "BatchMatMulV2",
    "BatchMatMulV3": "BatchMatMulV2",
    "ResourceGatherNd": "GatherNd",
}
# Each step draws anew, whatever state its seed comes from. The numbers are of the inputs that stay.
_UNSEEDED = {
    "StatelessRandomUniformV2": ("RandomUniform", [0]),
    "StatelessRandomNormalV2": ("RandomStandardNormal", [0]),
    "StatelessTruncatedNormalV2": ("TruncatedNormal", [0]),
    "StatelessRandomUniformIntV2": ("RandomUniformInt", [0, 4, 5]),
    "StatelessMultinomial": ("Multinomial", [0, 1]),
}
_OF_SHAPE: dict[str, Callable[[Tensor], object]] = {
    "Shape": lambda x: x.shape,
    "ShapeN": lambda x: x.shape,
    "VariableShape": lambda x: x.shape,
    "Size": lambda x: x.size,
    "Rank": lambda x: len(x.shape),
    "ZerosLike": lambda x: np.broadcast_to(np.zeros((), x.dtype.as_numpy_dtype), x.shape),
    "OnesLike": lambda x: np.broadcast_to(np.ones((), x.dtype.as_numpy_dtype), x.shape),
}


def simplified(program: Program, op: Op) -> list[Tensor]:
    op.type = _SAME_AS.get(op.type, op.type)
    if _has_own_gradient(op):
        return _with_own_gradient(op)
    if op.type in _WITHOUT_EFFECT or _is_idle_cast(op):
        return list(op.inputs)
    if op.type in _OF_SHAPE and all(each.fixed_shape is not None for each in op.inputs):
        return [_from_shape(op, each) for each in op.inputs]
    if op.type in WRITES:
        return _write(program, op)
    if op.type in ("ResourceGather", "Gather"):
        axis = constant(op.attributes.get("batch_dims", 0), tf.int32)
        op.type, op.inputs = "GatherV2", [*op.inputs, axis]
    elif op.type in _UNSEEDED and any(each.value is None for each in op.inputs[1:]):
        op.type, kept = _UNSEEDED[op.type]
        op.inputs = [op.inputs[place] for place in kept]
    elif op.type == "Placeholder":
        raise ValueError("that nothing feeds")
    if any(each.dtype in (tf.variant, tf.resource) for each in op.inputs):
        raise ValueError("")
    return program.add(op)


def _is_idle_cast(op: Op) -> bool:
    return op.type == "Cast" and bool(op.inputs[0].dtype == op.attributes["DstT"])


def _from_shape(op: Op, x: Tensor) -> Tensor:
    dtype = x.dtype if op.type.endswith("Like") else op.attributes.get("out_type", tf.int32)
    return constant(np.asarray(_OF_SHAPE[op.type](x)), dtype)


def _has_own_gradient(op: Op) -> bool:
    """TensorFlow gives SiLU one only to save memory."""
    if "_gradient_op_type" not in op.attributes or not op.inputs:
        return False
    maker = op.inputs[0].op
    is_silu = maker.type == "Mul" and any(each.op.type == "Sigmoid" for each in maker.inputs)
    return op.type in ("Identity", "IdentityN") and not is_silu


def _with_own_gradient(op: Op) -> list[Tensor]:
    def marked(x: Tensor) -> Tensor:
        return Op("CustomGradient", [x], {}, op.origin).output(x.fixed_shape, x.dtype)

    return [marked(each) if each.follows(Source.WEIGHTS) else each for each in op.inputs]


def _write(program: Program, op: Op) -> list[Tensor]:
    variable, value = op.inputs[0], op.inputs[-1]
    if combination := WRITES[op.type]:
        value = program.apply(combination, variable, value, origin=op.origin)
    if variable.op.type == "Variable":
        program.writes.append(Write(variable, value, op.origin))
    return [value]
