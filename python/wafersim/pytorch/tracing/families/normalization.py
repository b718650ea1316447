"""Normalizations, softmax and the terms of cross entropy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from wafersim.nodes import Value
from wafersim.pytorch.tracing.lowering import Lowering, Untranslatable, lowers
from wafersim.pytorch.tracing.trace import Symbol

aten = torch.ops.aten


def _or_ones(given: Symbol | None, shape: Sequence[int]) -> Any:
    return given or np.ones(shape)


def _or_zeros(given: Symbol | None, shape: Sequence[int]) -> Any:
    return given or np.zeros(shape)


@lowers(aten.layer_norm)
def _layer_norm(
    g: Lowering,
    x: Symbol,
    shape: Any,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    *_: Any,
) -> Value:
    scale = _or_ones(weight, shape)
    return g.op("LayerNormalization", x, scale, bias, axis=-len(shape), epsilon=eps)


@lowers(aten.rms_norm)
def _rms_norm(g: Lowering, x: Symbol, shape: Any, weight: Any = None, eps: Any = None) -> Value:
    epsilon = torch.finfo(torch.float32).eps if eps is None else eps
    return g.op("RMSNormalization", x, _or_ones(weight, shape), axis=-len(shape), epsilon=epsilon)


@lowers(aten.group_norm)
def _group_norm(
    g: Lowering,
    x: Symbol,
    groups: int,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    *_: Any,
) -> Value:
    affine = _or_ones(weight, x.shape[1:2]), _or_zeros(bias, x.shape[1:2])
    return g.op("GroupNormalization", x, *affine, num_groups=groups, epsilon=eps)


@lowers(aten.batch_norm, aten.instance_norm)
def _batch_norm(
    g: Lowering,
    x: Symbol,
    weight: Symbol | None,
    bias: Symbol | None,
    mean: Symbol | None,
    variance: Symbol | None,
    training: bool,
    momentum: float,
    eps: float,
    *_: Any,
) -> Value:
    channels = x.shape[1:2]
    affine = _or_ones(weight, channels), _or_zeros(bias, channels)
    if training and g.call.op.overloadpacket == aten.instance_norm:
        if mean is not None:
            raise Untranslatable("with track_running_stats")
        return g.op("InstanceNormalization", x, *affine, epsilon=eps)
    if training and mean is not None and g.constant(mean) is not None:
        raise Untranslatable("with statistics that are not named running_mean and running_var")
    statistics = _or_zeros(mean, channels), _or_ones(variance, channels)
    form = {"momentum": 1.0 - momentum, "frozen": not training, "unbiased": True}
    return g.op("BatchNormalization", x, *affine, *statistics, epsilon=eps, **form)


@lowers(aten._softmax, aten._safe_softmax)
def _softmax(g: Lowering, x: Symbol, dim: int, *_: Any) -> Value:
    return g.op("Softmax", x, axis=dim)


@lowers(aten._log_softmax)
def _log_softmax(g: Lowering, x: Symbol, dim: int, *_: Any) -> Value:
    return g.op("LogSoftmax", x, axis=dim, wide=True)


@lowers(aten.cross_entropy_loss, aten.nll_loss_nd)
def _terms(
    g: Lowering,
    scores: Symbol,
    labels: Symbol,
    weight: Any,
    reduction: int,
    ignore_index: int = -100,
) -> Value:
    """The rewrites leave no other reduction than none."""
    of_logits = g.call.op.overloadpacket == aten.cross_entropy_loss
    operator = "SoftmaxCrossEntropyLoss" if of_logits else "NegativeLogLikelihoodLoss"
    return g.op(operator, scores, labels, weight, reduction="none", ignore_index=ignore_index)
