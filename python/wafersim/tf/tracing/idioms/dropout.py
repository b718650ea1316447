"""`where(uniform >= rate, x / (1 - rate), 0)`, or a product with that mask."""

import math

from wafersim.tf.tracing.idioms.matching import either_way, operands, scaled
from wafersim.tf.tracing.program import Op, Tensor


def dropout(op: Op) -> Op | None:
    y = op.outputs[0]
    candidates = [(x, (operands(mask, "Cast") or [mask])[0]) for x, mask in either_way(y, "Mul")]
    if (choice := operands(y, "SelectV2")) and choice[2].number == 0:
        candidates.append((choice[1], choice[0]))
    for kept, mask in candidates:
        rate = _rate_of(mask)
        if rate is None or not 0 <= rate < 1 or kept.shape != y.shape:
            continue
        x, factor = scaled(kept)
        gain = 1 if math.isclose(factor * (1 - rate), 1, rel_tol=1e-5) else factor * (1 - rate)
        noise_shape = (1,) * (len(y.shape) - len(mask.shape)) + mask.shape
        return op.instead("Dropout", [x], rate=rate, gain=gain, noise_shape=noise_shape)
    return None


def _rate_of(mask: Tensor) -> float | None:
    compared = operands(mask, "GreaterEqual")
    return compared[1].number if compared and compared[0].op.type == "RandomUniform" else None
