"""Gathers whose indices hold each sample's own number, so that it picks from itself."""

import numpy as np
import tensorflow as tf

from wafersim.tf.tracing.idioms.matching import either_way, operands, unshaped
from wafersim.tf.tracing.program import Op, Program, Source, Tensor, constant


def picks_within_samples(program: Program, op: Op) -> Op | None:
    given = operands(op.outputs[0], "GatherNd", "GatherV2")
    if not given or not given[0].follows(Source.SAMPLES) or op.attributes.get("batch_dims"):
        return None
    if op.type == "GatherNd":
        found = _of_pairs(program, *given)
    else:
        found = _of_offsets(program, op, given[0], given[1]) if given[2].number == 0 else None
    if found is None:
        return None
    picked = program.apply(
        "GatherV2", *found, constant(1, tf.int32), origin=op.origin, batch_dims=1
    )
    return op.instead("Reshape", [picked])


def _counts_samples(x: Tensor, batch: int, step: int) -> bool:
    if x.value is None or x.shape[:1] != (batch,):
        return False
    return bool((x.value.reshape(batch, -1) == np.arange(batch)[:, None] * step).all())


def _of_pairs(program: Program, x: Tensor, pairs: Tensor) -> tuple[Tensor, Tensor] | None:
    """`gather_nd(x, stack([range(batch), places], -1))`."""
    parts = operands(pairs, "Pack", "ConcatV2")
    is_pair = bool(parts) and pairs.op.attributes["N"] == pairs.shape[-1] == 2
    if is_pair and x.shape[0] == program.batch and _counts_samples(parts[0], program.batch, 1):
        axis = parts[2].number if len(parts) == 3 else pairs.op.attributes["axis"]
        return (x, parts[1]) if axis in (-1, len(pairs.shape) - 1) else None
    return None


def _of_offsets(program: Program, op: Op, x: Tensor, flat: Tensor) -> tuple[Tensor, Tensor] | None:
    """`gather(rows_of_all_samples, places + range(batch) * length)`, as in BERT."""
    length, left = divmod(x.shape[0], program.batch)
    sum = unshaped(flat)
    for places, offsets in either_way(sum, "AddV2") if not left else ():
        fits = places.shape == sum.shape and len(offsets.shape) == len(sum.shape)
        if fits and _counts_samples(offsets, program.batch, length):
            shape = constant([program.batch, length, *x.shape[1:]], tf.int32)
            return program.apply("Reshape", x, shape, origin=op.origin), places
    return None
