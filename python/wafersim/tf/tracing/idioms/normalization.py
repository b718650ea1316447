"""Batch and layer normalization: the fused op, and `(x - mean) / sqrt(variance + epsilon)`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from wafersim.tf.tracing.idioms.matching import either_way, operands, unshaped
from wafersim.tf.tracing.idioms.moving_averages import Average
from wafersim.tf.tracing.program import Op, Source, Tensor, constant

Averages = Mapping[Tensor, Average]

_FUSED = ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")


@dataclass(frozen=True)
class _Form:
    x: Tensor
    mean: Tensor
    variance: Tensor
    epsilon: float
    scale: Tensor | None = None
    shift: Tensor | None = None


def normalization(op: Op, averages: Averages) -> Op | None:
    if op.type in _FUSED:
        return _fused(op, averages)
    for form in _forms(op.outputs[0]):
        if form.x.shape == op.outputs[0].shape and (found := _spelt_out(op, form, averages)):
            return found
    return None


def _fused(op: Op, averages: Averages) -> Op:
    x, scale, shift, mean, variance = op.inputs
    form = _Form(x, mean, variance, op.attributes["epsilon"], scale, shift)
    axis = op.attributes["data_format"].index("C")
    if not op.attributes["is_training"]:
        return _over_the_batch(op, form, axis, frozen=True)
    if x.shape[0] == 1 and (scale.number, shift.number, axis) == (1, 0, 1):
        # Keras 2 normalizes layers so, with each sample as a channel.
        return _within_samples(op, replace(form, scale=None, shift=None), [2, 3])
    found = [averages.get(each) for each in op.outputs[1:3]]
    if (share := op.attributes.get("exponential_avg_factor", 1)) != 1:
        found = [each and Average(each.variable, 1 - share, share * each.gain) for each in found]
    return _in_training(op, form, axis, found, is_unbiased=True)


def _spelt_out(op: Op, form: _Form, averages: Averages) -> Op | None:
    rank = len(form.x.shape)
    if any(each.follows(Source.SAMPLES | Source.STEP) for each in (form.mean, form.variance)):
        axes = _axes_of_moments(form)
        if axes and 0 not in axes:
            return _within_samples(op, form, axes)
        axis = _channel_axis(form)
        if axes is None or axis is None or axis in axes or len(axes) != rank - 1:
            return None
        found = [averages.get(unshaped(each)) for each in (form.mean, form.variance)]
        return _in_training(op, form, axis, found, is_unbiased=False)
    are_kept = all(_is_kept(unshaped(each)) for each in (form.mean, form.variance))
    axis = _channel_axis(form)
    return _over_the_batch(op, form, axis, frozen=True) if are_kept and axis else None


def _is_kept(x: Tensor) -> bool:
    return x.op.type == "Variable" and not x.op.attributes["trainable"]


def _within_samples(op: Op, form: _Form, axes: list[int]) -> Op:
    inputs = [form.x, form.scale or constant(1), form.shift or constant(0)]
    return op.instead("LayerNormalization", inputs, axes=axes, epsilon=form.epsilon)


def _over_the_batch(op: Op, form: _Form, axis: int, **attributes: object) -> Op:
    channels = form.x.shape[axis]
    scale, shift = (
        form.scale or constant(np.ones(channels)),
        form.shift or constant(np.zeros(channels)),
    )
    vectors = map(unshaped, (scale, shift, form.mean, form.variance))
    return op.instead(
        "BatchNormalization", [form.x, *vectors], axis=axis, epsilon=form.epsilon, **attributes
    )


def _in_training(
    op: Op, form: _Form, axis: int, averages: list[Average | None], is_unbiased: bool
) -> Op:
    of_mean, of_variance = averages
    channels = form.x.shape[axis]
    if of_mean and of_variance and of_mean.momentum == of_variance.momentum < 1:
        count = form.x.size // channels
        correction = count / max(count - 1, 1)
        share = of_variance.gain / of_mean.gain * (correction if is_unbiased else 1)
        is_average = math.isclose(of_mean.gain + of_mean.momentum, 1, rel_tol=1e-5)
        nearest = min((1, correction), key=lambda each: abs(each - share))
        if is_average and math.isclose(share, nearest, rel_tol=1e-4):
            form = replace(form, mean=of_mean.variable, variance=of_variance.variable)
            settings = {"momentum": of_mean.momentum, "unbiased": nearest != 1}
            return _over_the_batch(op, form, axis, **settings)
    # No step runs the updates, so the layer gets statistics that are nobody's.
    form = replace(form, mean=constant(np.zeros(channels)), variance=constant(np.ones(channels)))
    return _over_the_batch(op, form, axis)


def _channel_axis(form: _Form) -> int | None:
    """The one axis along which all the vectors lie."""
    given = [each for each in (form.mean, form.variance, form.scale, form.shift) if each]
    if any(each.follows(Source.SAMPLES) for each in given[2:]):
        return None
    shapes = {(1,) * (len(form.x.shape) - len(each.shape)) + each.shape for each in given}
    shape = shapes.pop()
    axes = [axis for axis, extent in enumerate(shape) if extent > 1]
    axes = axes or [axis for axis, extent in enumerate(form.x.shape) if axis and extent == 1][-1:]
    return axes[0] if len(axes) == 1 and not shapes else None


def _forms(y: Tensor) -> Iterator[_Form]:
    yield from _unshifted_forms(y)
    for product, shift in either_way(y, "AddV2"):
        yield from (replace(form, shift=shift) for form in _unshifted_forms(product))
        # As in tf.nn.batch_normalization: x * factor + (shift - mean * factor).
        for x, factor in either_way(product, "Mul"):
            for mean, offset in _means_and_shifts(shift, factor):
                for variance, epsilon, scale in _factors(factor):
                    yield _Form(x, mean, variance, epsilon, scale, offset)


def _unshifted_forms(y: Tensor) -> Iterator[_Form]:
    """A product of the deviations, the root and perhaps a scale, in any order."""
    for product, scale in [(y, None), *either_way(y, "Mul")]:
        pairs = [(*pair, "Rsqrt") for pair in either_way(product, "Mul")]
        if quotient := operands(product, "RealDiv"):
            pairs.append((quotient[0], quotient[1], "Sqrt"))
        for rest, root, type in pairs:
            for variance, epsilon in _roots(root, type):
                for deviations, gain in [
                    (rest, scale),
                    *(() if scale else either_way(rest, "Mul")),
                ]:
                    if pair := operands(deviations, "Sub"):
                        yield _Form(pair[0], pair[1], variance, epsilon, gain)
    for deviations, factor in either_way(y, "Mul"):
        if pair := operands(deviations, "Sub"):
            yield from (_Form(pair[0], pair[1], *each) for each in _factors(factor))


def _roots(root: Tensor, type: str) -> Iterator[tuple[Tensor, float]]:
    for inside in operands(root, type):
        for variance, epsilon in either_way(inside, "AddV2"):
            if epsilon.number is not None:
                yield variance, epsilon.number


def _factors(factor: Tensor) -> Iterator[tuple[Tensor, float, Tensor | None]]:
    """As the variance, epsilon and scale of `scale / sqrt(variance + epsilon)`."""
    for root, scale in [(factor, None), *either_way(factor, "Mul")]:
        yield from ((*each, scale) for each in _roots(root, "Rsqrt"))


def _means_and_shifts(term: Tensor, factor: Tensor) -> Iterator[tuple[Tensor, Tensor | None]]:
    """As `shift - mean * factor`."""

    def cofactors(product: Tensor) -> list[Tensor]:
        return [one for one, other in either_way(product, "Mul") if other is factor]

    if difference := operands(term, "Sub"):
        yield from ((mean, difference[0]) for mean in cofactors(difference[1]))
    for product, shift in [(term, None), *either_way(term, "AddV2")]:
        for negative in cofactors(product):
            yield from ((mean, shift) for mean in operands(negative, "Neg"))


def _mean_of(mean: Tensor) -> tuple[Tensor, list[int]] | None:
    given = operands(unshaped(mean, "StopGradient"), "Mean")
    if not given or given[1].value is None or not given[0].shape:
        return None
    return given[0], sorted(set((given[1].value.ravel() % len(given[0].shape)).tolist()))


def _axes_of_moments(form: _Form) -> list[int] | None:
    """If the mean and the variance are those of `x` itself."""
    x, variance = form.x, unshaped(form.variance)
    mean = _mean_of(form.mean)
    if mean is None or mean[0] is not x:
        return None
    axes = mean[1]
    # tf.nn.moments subtracts the square of the deviations' mean, which is 0 but for rounding.
    if (floor := operands(variance, "Maximum")) and (terms := operands(floor[0], "Sub")):
        variance = terms[0]
    squares = _mean_of(variance)
    if squares is None or squares[1] != axes:
        return None
    pair = operands(squares[0], "SquaredDifference")
    for deviations in operands(squares[0], "Square"):
        pair = operands(deviations, "Sub")
    kept = tuple(1 if axis in axes else extent for axis, extent in enumerate(x.shape))
    shapes = {
        (1,) * (len(kept) - len(each.shape)) + each.shape for each in (form.mean, form.variance)
    }
    is_own = pair and pair[0] is x and _mean_of(pair[1]) == mean
    return axes if is_own and shapes == {kept} else None
