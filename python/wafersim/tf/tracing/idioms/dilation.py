"""A window op between `SpaceToBatchND` and `BatchToSpaceND` is a dilated one."""

import numpy as np
import tensorflow as tf

from wafersim.tf.tracing.idioms.matching import operands, unshaped
from wafersim.tf.tracing.program import Op, Program, constant

# Which input of each is the image.
_IMAGES = {
    "AvgPool": 0,
    "Conv2D": 0,
    "Conv2DBackpropInput": 2,
    "DepthwiseConv2dNative": 0,
    "MaxPool": 0,
}


def dilated_window(program: Program, op: Op) -> Op | None:
    last = operands(op.outputs[0], "BatchToSpaceND")
    window = unshaped(last[0]).op if last else op
    if not last or window.type not in _IMAGES or window.attributes["padding"] != "VALID":
        return None
    first = operands(unshaped(window.inputs[_IMAGES[window.type]]), "SpaceToBatchND")
    if not first or first[1].value is None or first[2].value is None or last[2].value is None:
        return None

    # The blocks are those of the axes after the batch. Any further axes have a block of 1.
    x, shape = first[0], list(op.outputs[0].shape)
    others = (1, len(shape) - 1 - first[1].size)
    dilations = np.pad(first[1].value, others, constant_values=1)
    margins = np.pad(first[2].value - last[2].value, (others, (0, 0)))
    if len(shape) == 3:  # An op on sequences works on images of one row.
        row = window.attributes["data_format"].index("H")
        dilations, margins = np.insert(dilations, row, 1), np.insert(margins, row, 0, axis=0)
        x = program.apply("ExpandDims", x, constant(row, tf.int32), origin=op.origin)
        shape.insert(row, 1)

    attributes = {**window.attributes, "dilations": dilations.tolist()}
    if window.type == "Conv2DBackpropInput":
        attributes |= {"padding": "EXPLICIT", "explicit_paddings": (-margins).ravel().tolist()}
    elif margins.any():
        x = program.apply("Pad", x, constant(margins, tf.int32), origin=op.origin)
    inputs = list(window.inputs)
    inputs[_IMAGES[window.type]] = x
    dilated = Op(window.type, inputs, attributes, window.origin)
    return op.instead("Reshape", [dilated.output(tuple(shape), x.dtype)])
