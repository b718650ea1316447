"""Each op's values and gradients on the chip, in float32, against PyTorch's own."""

import copy
import math
import zlib

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

from wafersim import InputError
from wafersim.device import Device
from wafersim.pytorch.nests import leaves
from wafersim.pytorch.plan import Plan
from wafersim.pytorch.step import Binding, take_step
from wafersim.pytorch.tracing.capture import trace_module
from wafersim.pytorch.tracing.cut import cut_trace

BATCH = 3


class OnChip:
    loss_scale = 1

    def __init__(self, binding, folder):
        self.plan = Plan(frozenset(n for n, names in enumerate(binding.trained_by) if names))
        keys = {
            "precision.policy": "float32",
            "run.on_rule_error": "continue",
            "run.model_dir": folder,
            "run.fidelity": "stream",
        }
        self.device = Device(self.plan.model(binding.cut, "train", keys), 1)

    def forward(self, step):
        return self.device.forward(step.inputs)

    def backward(self, step, seed):
        return self.device.backward(*self.plan.labels(self.device.model, seed, step.binding.rows))

    def note_loss(self, *_):
        pass


class Each(nn.Module):
    """Applies functions and modules to one input, each with a weight that shows its gradient."""

    def __init__(self, functions, shape):
        super().__init__()
        self.functions = functions
        self.layers = nn.ModuleList(each for each in functions if isinstance(each, nn.Module))
        self.factors = nn.ParameterList(torch.rand(shape) + 0.5 for _ in functions)

    def forward(self, x, ids):
        pairs = zip(self.functions, self.factors, strict=True)
        return [f(x * w, ids) if takes_ids(f) else f(x * w) for f, w in pairs]


def takes_ids(function):
    return "ids" in getattr(getattr(function, "__code__", None), "co_varnames", ())[:2]


def assert_agrees(module, inputs, folder, batch=BATCH):
    """Gives the cut."""
    reference = copy.deepcopy(module)
    expected = reference(*inputs)
    trace = trace_module(module, inputs, {})
    assert not trace.reads
    binding = Binding(trace, cut_trace(trace, batch))
    with torch._C.DisableTorchFunctionSubclass():
        found = take_step(binding, OnChip(binding, folder), leaves(inputs))
        pairs = list(zip(leaves(found), leaves(expected), strict=True))
        for number, (ours, theirs) in enumerate(pairs):
            assert_close(ours, theirs, f"output {number}")
        real = [(a, b, torch.randn(b.shape)) for a, b in pairs if b.requires_grad]
        for side in (0, 1):
            sum((each[side] * each[2]).sum() for each in real).backward()
    for (name, ours), theirs in zip(module.named_parameters(), reference.parameters(), strict=True):
        assert (ours.grad is None) == (theirs.grad is None), name
        if ours.grad is not None:
            assert_close(ours.grad, theirs.grad, name)
    assert binding.cut.graph.batch == batch, binding.cut.assumptions
    return binding.cut


def assert_close(ours, theirs, what):
    assert ours.dtype == theirs.dtype, what
    ours, theirs = ours.detach().numpy(), theirs.detach().numpy()
    largest = np.abs(theirs[np.isfinite(theirs)].astype(float)).max(initial=0)
    np.testing.assert_allclose(
        ours, theirs, 1e-4, 1e-5 * max(largest, 1), err_msg=what, strict=True
    )


def writes(x):
    y = x.clone()
    row = y[:, 0]
    y[:, 1:, ::2] *= 2
    y.transpose(1, 2)[:, 0].add_(1)
    y[y > 1] = 0.5
    row.sub_(0.25)
    y.flatten(1)[:, -1] = 7
    return y, row, y.clone().unsqueeze_(1).transpose_(1, 3)


def fills_constant(x):
    out = torch.zeros(len(x), 2, 4, 6)
    first = out[:, 0]
    for place in range(2):
        out[:, place] = x * (place + 1)
    return out, first + 1


def without_gradient(x):
    with torch.no_grad():
        scale = x.abs().amax(-1, keepdim=True)
    return x / scale + x.detach() * x.data


def labels(ids):
    return ids.masked_fill(ids == 2, -100)


CAUSAL = torch.ones(4, 4, dtype=torch.bool).tril()
CLASS_WEIGHTS = torch.linspace(0.5, 2, 6)


def attend(x, **options):
    heads = x.unflatten(-1, (2, 3)).transpose(1, 2)
    return F.scaled_dot_product_attention(heads, heads.cos(), heads.sin(), **options)


# Of real numbers [batch, 4, 6], and of ids below 6 as [batch, 4].
SEQUENCES = {
    "unary": lambda: [
        *(torch.abs, torch.neg, torch.sign, torch.exp, torch.expm1, torch.erf, torch.sin),
        *(torch.cos, torch.floor, torch.ceil, torch.round, torch.trunc, torch.square),
        *(torch.sinh, torch.cosh, torch.erfc, torch.frac, torch.exp2, torch.nan_to_num),
        *(lambda x, f=f: f(x.abs() + 1) for f in (torch.sqrt, torch.rsqrt, torch.log, torch.log2)),
        *(lambda x: x.abs().log1p(), lambda x: (x / 8).tan(), lambda x: (x.abs() + 1).reciprocal()),
    ],
    "activations": lambda: [
        *(F.relu, F.relu6, F.gelu, F.silu, F.mish, F.elu, F.selu, F.celu, F.leaky_relu, F.glu),
        *(torch.sigmoid, torch.tanh, F.softplus, F.softsign, F.hardswish, F.hardsigmoid),
        *(F.hardtanh, F.logsigmoid, F.tanhshrink, F.softshrink, F.hardshrink),
        *(nn.GELU("tanh"), nn.PReLU(4), nn.ReLU(inplace=True), nn.Threshold(0.1, 2)),
        *(nn.Softplus(2, 1), nn.CELU(0.5), nn.Softmax(1), nn.LogSoftmax(-1), nn.Softmin(2)),
    ],
    "binary": lambda: [
        lambda x: (1 - x, 2 / (x * x + 1), x**3, 2**x, x % 0.7, x.fmod(0.7), x.detach() // 0.7),
        lambda x: (x.add(x.cos(), alpha=3), x.sub(1, alpha=2), x.lerp(x.sin(), 0.3)),
        lambda x: (x.maximum(x.cos()), torch.min(x, x.cos()), x.addcmul(x, x.sin(), value=2)),
        lambda x: (x.clamp(-0.5, 0.5), x.clamp(min=0), x.clamp_max(0.2), x.where(x > 0, 0.1)),
        lambda x: ((x > 0) & (x < 1), (x >= 1) | ~(x <= 0), (x != 0) ^ x.isnan(), x.isfinite()),
        lambda x, ids: (
            ids / 2,
            ids // 2,
            ids % 4,
            ids * 0.5 + x[..., 0],
            (x * 3).long(),
            ids.bool(),
        ),
        lambda x, ids: x.masked_fill(ids[..., None] == 1, -math.inf).exp().double().float(),
        without_gradient,
    ],
    "shapes": lambda: [
        lambda x: (x.view(len(x), -1), x.reshape(-1, 6), x.flatten(), x.permute(2, 0, 1), x.mT),
        lambda x: (
            x[:, 1],
            x[:, -3:, 1::2],
            x[..., None, :].expand(-1, -1, 2, -1),
            x[:, :1].squeeze(),
        ),
        lambda x: (*x.chunk(2, 1), *x.split([1, 5], -1), *x.unbind(1)[:2], x.narrow(2, 1, 2)),
        lambda x: (torch.cat([x, x * 2], 1), torch.stack([x, -x], -1), torch.stack([x, x * x])),
        lambda x: (x.flip(1, 2), x.roll(2, -1), x.repeat(1, 2, 1), x.repeat_interleave(2, 1)),
        lambda x: (x.tril(), x.triu(1), x.movedim(0, 1), x.transpose(1, 2).contiguous()),
        lambda x: [
            F.pad(x, (1, 2), mode) for mode in ("constant", "reflect", "replicate", "circular")
        ],
        lambda x: (F.pad(x, (1, -1, 0, 2), value=3), x + torch.ones_like(x) + x.new_zeros(6)),
        writes,
        fills_constant,
    ],
    "indices": lambda: [
        lambda x, ids: (x.gather(2, ids[..., None]), F.one_hot(ids, 6) * x),
        lambda x, ids: (x[torch.arange(len(x)), ids[:, 0] % 4], x[torch.arange(len(x)), -1]),
        lambda x: (x[:, [3, 0, 0]], x[:, [0, 1], [5, -2]], x.index_select(2, torch.tensor([4, 1]))),
        lambda x: (x[:, CAUSAL[1]], x[:, torch.tensor([[0], [2]]), torch.tensor([1, 3])]),
        lambda x, ids: x * torch.full_like(x, 0.1).scatter_(2, ids[..., None], 0.9),
    ],
    "reductions": lambda: [
        lambda x: (x.sum(1), x.mean((1, 2), keepdim=True), x.amax(-1), x.amin(1), x.logsumexp(2)),
        lambda x: (*x.max(1), *x.min(-1, keepdim=True), x.argmax(-1), x.argmin(1), *x.topk(2)),
        lambda x: (x.var(-1), x.std(1, unbiased=False), *torch.var_mean(x, (1, 2)), x.cumsum(1)),
        lambda x: (x.norm(dim=-1), x.norm(1, dim=1), F.normalize(x, dim=-1), x.diff()),
        lambda x: (
            (x > 0).any(1),
            (x > -1).all(-1),
            (x > 0).sum(-1),
            F.cosine_similarity(x, x.cos()),
        ),
    ],
    "products": lambda: [
        *(nn.Linear(6, 5), nn.Linear(6, 2, bias=False), lambda x: x @ x.mT, lambda x: x.bmm(x.mT)),
        lambda x: (torch.einsum("btd,bsd->bts", x, x.cos()), x @ CLASS_WEIGHTS),
        lambda x: torch.baddbmm(CAUSAL.float(), x, x.mT, beta=2, alpha=0.5),
        lambda x: (attend(x), attend(x, is_causal=True, scale=0.3), attend(x, attn_mask=CAUSAL)),
        lambda x, ids: attend(x, attn_mask=(ids > 2)[:, None, :, None] & CAUSAL),
        lambda x, ids: F.scaled_dot_product_attention(x, x, x, (ids > 2)[..., None] & CAUSAL),
        lambda x: checkpoint(torch.tanh, x, use_reentrant=True),
        lambda x: checkpoint(torch.tanh, x, use_reentrant=False),
    ],
    "sequence layers": lambda: [
        *(nn.Conv1d(4, 3, 3, padding="same"), nn.ConvTranspose1d(4, 2, 3, 2), nn.MaxPool1d(2)),
        *(nn.AvgPool1d(3, 1, 1), nn.AdaptiveAvgPool1d(4), nn.BatchNorm1d(4), nn.LayerNorm(6)),
        *(nn.LayerNorm((4, 6), elementwise_affine=False), nn.RMSNorm(6), nn.InstanceNorm1d(4)),
        nn.Upsample(scale_factor=2, mode="linear"),
        nn.utils.parametrizations.weight_norm(nn.Linear(6, 3)),
    ],
    "recurrent": lambda: [
        nn.LSTM(6, 2, batch_first=True, bidirectional=True),
        nn.GRU(6, 2, 2, batch_first=True),
        nn.RNN(6, 3, batch_first=True),
        nn.Sequential(nn.Flatten(), nn.LSTMCell(24, 2)),
    ],
    "losses": lambda: [
        lambda x, ids: F.cross_entropy(x.view(-1, 6), labels(ids).view(-1)),
        lambda x, ids: F.cross_entropy(x.mT, labels(ids), CLASS_WEIGHTS, label_smoothing=0.1),
        lambda x, ids: F.cross_entropy(x[:, 0], ids[:, 0], reduction="none"),
        lambda x, ids: F.nll_loss(x[:, 0].log_softmax(1), ids[:, 0], reduction="sum"),
        lambda x: (F.cross_entropy(x[:, 0], x[:, 1].softmax(1)), F.mse_loss(x, x.cos())),
        lambda x: (F.l1_loss(x, x.cos()), F.smooth_l1_loss(x, x.cos()), F.huber_loss(x, x.cos())),
        lambda x, ids: F.binary_cross_entropy(x[..., 0].sigmoid(), (ids > 2).float()),
        lambda x, ids: F.binary_cross_entropy_with_logits(x[..., 0], (ids > 2).float()),
        lambda x, ids: F.binary_cross_entropy_with_logits(x[..., 0] - x[..., 0].detach(), ids / 6),
        lambda x: F.kl_div(x.log_softmax(-1), x.cos().softmax(-1), reduction="batchmean"),
    ],
}

# Of [batch, 4, 6, 6].
IMAGES = {
    "convolutions": lambda: [
        nn.Conv2d(4, 2, 3),
        nn.Conv2d(4, 4, (3, 2), (2, 1), (1, 0), groups=2, bias=False),
        nn.Conv2d(4, 4, 3, padding=2, dilation=2, groups=4),
        nn.Conv2d(4, 2, 2, padding="valid"),
        nn.Conv2d(4, 2, 3, padding=1, padding_mode="reflect"),
        nn.ConvTranspose2d(4, 2, 3, 2, 1, 1),
    ],
    "pooling": lambda: [
        *(nn.MaxPool2d(2), nn.MaxPool2d(3, 2, 1), nn.MaxPool2d(3, 2, ceil_mode=True)),
        *(nn.AvgPool2d(2), nn.AvgPool2d(3, 2, 1), nn.AvgPool2d(3, 2, 1, count_include_pad=False)),
        *(nn.AdaptiveAvgPool2d(1), nn.AdaptiveAvgPool2d((2, 3)), nn.AdaptiveAvgPool2d(4)),
        *(nn.AdaptiveMaxPool2d(2), nn.PixelShuffle(2), nn.Upsample(scale_factor=2)),
        *(nn.Upsample((4, 9), mode="bilinear"), nn.UpsamplingBilinear2d(scale_factor=2)),
        nn.Upsample(scale_factor=1.5, mode="bicubic"),
        lambda x: x.unfold(2, 3, 3).unfold(3, 3, 3),
    ],
    "normalizations": lambda: [
        *(nn.BatchNorm2d(4), nn.BatchNorm2d(4, affine=False), nn.BatchNorm2d(4).eval()),
        *(nn.BatchNorm2d(4, track_running_stats=False), nn.GroupNorm(2, 4)),
        *(nn.InstanceNorm2d(4, affine=True), nn.LocalResponseNorm(3)),
    ],
}


@pytest.mark.parametrize("draw", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
@pytest.mark.parametrize("family", [*SEQUENCES, *IMAGES])
def test_ops_agree(family, draw, tmp_path):
    torch.manual_seed(zlib.crc32(family.encode()) + draw)
    shape, batch = (4, 6) if family in SEQUENCES else (4, 6, 6), [BATCH, 2, 5, 7][draw]
    module = Each((SEQUENCES | IMAGES)[family](), shape)
    inputs = torch.randn(batch, *shape), torch.randint(6, (batch, 4))
    cut = assert_agrees(module, inputs, tmp_path, batch)
    assert bool(cut.on_host) == (family == "losses")


class Translator(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(7, 8, padding_idx=0)
        self.core = nn.Transformer(8, 2, 1, 1, 16, dropout=0)
        self.head = nn.Linear(8, 7)
        self.head.weight = self.embedding.weight

    def forward(self, source, target, mask, padding):
        source, target = self.embedding(source), self.embedding(target)
        return self.head(self.core(source, target, tgt_mask=mask, src_key_padding_mask=padding))


@pytest.mark.filterwarnings("ignore:enable_nested_tensor")
def test_the_batch_is_found_where_all_axes_are_equally_long(tmp_path):
    torch.manual_seed(0)
    ids = torch.randint(7, (2, BATCH, BATCH))
    mask = nn.Transformer.generate_square_subsequent_mask(BATCH)
    padding = torch.arange(BATCH) > torch.arange(BATCH)[:, None]
    cut = assert_agrees(Translator(), (*ids, mask, padding), tmp_path)
    assert [each.batch_axis for each in cut.graph.inputs] == [1, 1, None, 0]


def test_what_is_left_across_the_batch_is_the_hosts(tmp_path):
    module = Each([lambda x: (x @ x.T).softmax(0).sort().values], (6,))
    cut = assert_agrees(module, (torch.randn(BATCH, 6), None), tmp_path)
    assert (
        "the host finishes the module's results, with matmul, softmax, sort" in cut.assumptions[0]
    )


def test_a_layer_after_a_sum_over_the_batch_makes_the_input_one_sample(tmp_path):
    module = nn.Sequential(nn.Linear(6, 4), nn.Softmax(0), nn.Linear(4, 2))
    trace = trace_module(module, (torch.randn(BATCH, 6),), {})
    cut = cut_trace(trace, BATCH)
    assert (cut.graph.batch, cut.on_host) == (1, [])
    assert "whole input is one sample, since softmax" in cut.assumptions[0]


class Reversal(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.view_as(x)

    @staticmethod
    def backward(ctx, gradient):
        return -gradient


def test_all_that_cannot_be_translated_is_named_at_once():
    functions = [
        lambda x: x.lgamma(),
        lambda x: Reversal.apply(x),
        lambda x: F.avg_pool2d(x, 2, divisor_override=1),
        lambda x: (x.digamma(), x)[1],  # Not needed, so not refused.
    ]
    trace = trace_module(Each(functions, (4, 6)), (torch.randn(BATCH, 4, 6), None), {})
    with pytest.raises(InputError) as refusal:
        cut_trace(trace, BATCH)
    lines = str(refusal.value).splitlines()[1:-1]
    names = ["torch.lgamma", "Reversal, which has a `backward`", "with divisor_override"]
    assert len(lines) == len(names)
    for name, function in zip(names, [functions[0], Reversal.forward, functions[2]], strict=True):
        place = f"test_torch_ops.py:{max(n for *_, n in function.__code__.co_lines())}"
        assert any(name in line and place in line for line in lines), lines
