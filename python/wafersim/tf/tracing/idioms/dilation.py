"""A window op between `SpaceToBatchND` and `BatchToSpaceND` is a dilated one."""

import numpy as np
import tensorflow as tf

from wafersim.tf.tracing.idioms.matching import operands, unshaped
from wafersim.tf.tracing.program import Op, Program, constant

_WINDOWS = ("Conv2D", "DepthwiseConv2dNative", "MaxPool", "AvgPool")


def dilated_window(program: Program, op: Op) -> Op | None:
    last = operands(op.outputs[0], "BatchToSpaceND")
    window = unshaped(last[0]).op if last else op
    first = (
        operands(unshaped(window.inputs[0]), "SpaceToBatchND") if window.type in _WINDOWS else ()
    )
    if not last or not first or window.attributes["padding"] != "VALID":
        return None
    x, blocks, margins, crops = first[0], first[1].value, first[2].value, last[2].value
    if blocks is None or margins is None or crops is None:
        return None

    # The blocks are those of the axes after the batch. Those that are left have a block of 1.
    left = len(x.shape) - 1 - len(blocks)
    dilations = np.pad(blocks, (1, left), constant_values=1)
    margins = np.pad(margins - crops, ((1, left), (0, 0)))
    if (margins < 0).any():
        return None
    if len(x.shape) == 3:  # An op on sequences works on images of one row.
        row = window.attributes["data_format"].index("H")
        dilations, margins = np.insert(dilations, row, 1), np.insert(margins, row, 0, axis=0)
        x = program.apply("ExpandDims", x, constant(row, tf.int32), origin=op.origin)
    # Pooling sees the zeros of the padding here.
    x = (
        program.apply("Pad", x, constant(margins, tf.int32), origin=op.origin)
        if margins.any()
        else x
    )

    attributes = {**window.attributes, "dilations": dilations.tolist()}
    dilated = Op(window.type, [x, *window.inputs[1:]], attributes, window.origin)
    shape = list(op.outputs[0].shape)
    if len(shape) == 3:
        shape.insert(row, 1)
    return op.instead("Reshape", [dilated.output(tuple(shape), x.dtype)])
