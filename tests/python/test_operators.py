"""The operators that tracers record, trained on a device and in PyTorch."""

import json

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import wafersim
from wafersim.device import Device
from wafersim.faults import diagnose_recording
from wafersim.native import core
from wafersim.nodes import Graph, Output
from wafersim.places import Place
from wafersim.recording import Recording
from wafersim.traced import TracedModel

BATCH = 4
SGD = {"type": "sgd", "learning_rate": 0.1, "weight_decay": 0.5}


class Twins:
    """A graph, and the same inputs and weights for PyTorch. `twins.Add(a, b)` records a node."""

    def __init__(self, folder):
        self.graph = Graph(batch=BATCH, file="train.py")
        self.tensors = {}
        self.folder = folder
        self.random = np.random.default_rng(1)

    def __getattr__(self, op):
        def record(*inputs, **options):
            values = [x if isinstance(x, str) else self.graph.constant(x) for x in inputs]
            return self.graph.op(op, *values, **options)

        return record

    def input(self, *shape, name="x", below=None, batch_axis=0):
        if below:
            self.tensors[name] = torch.tensor(self.random.integers(below, size=shape))
        else:
            self.tensors[name] = torch.tensor(self.random.normal(size=shape), dtype=torch.float32)
        return self.graph.input(name, shape, "i" if below else "f", batch_axis)

    def weight(self, name, *shape, values=None, **options):
        values = np.float32(self.random.normal(size=shape) / 2 if values is None else values)
        self.tensors[name] = torch.tensor(values, requires_grad=options.get("trainable", True))
        return self.graph.weight(name, values, **options)

    def scaled_input(self, *shape):
        """A weight before the operator under test shows the gradient of that one's input."""
        return self.Mul(self.input(BATCH, *shape), self.weight("s", *shape))

    @property
    def inputs(self):
        return [self.tensors[each.name].numpy() for each in self.graph.inputs]

    def model(self, y, shape, mode="train", **keys):
        self.graph.outputs = [Output(y, list(shape), "weighted_sum", fetch=True)]
        usual = {"precision.policy": "float32", "run.on_rule_error": "continue", "optimizer": SGD}
        return TracedModel(self.graph, "graph", mode, usual | {"run.model_dir": self.folder} | keys)

    def layers(self):
        return json.loads(core.translate(self.graph).json())["model"]["layers"]

    def train_both(self, y, function, penalty=None, optimizer=None, settings=SGD, steps=2):
        """Holds each step's output and loss, and the last weights, against PyTorch's."""
        trained = [each for each in self.tensors.values() if each.requires_grad]
        optimizer = (optimizer or (lambda all: torch.optim.SGD(all, 0.1, weight_decay=0.5)))(
            trained
        )
        device = None
        for _ in range(steps):
            expected = function(**self.tensors)
            device = device or Device(self.model(y, expected.shape, optimizer=settings), threads=1)
            factors = torch.tensor(self.random.normal(size=expected.shape), dtype=torch.float32)
            step = device.train(
                self.inputs, [device.model.output_as_rows(0, factors.numpy(), BATCH)]
            )
            loss = (expected * factors).sum() / BATCH + (penalty(**self.tensors) if penalty else 0)
            assert_close(step.outputs[0], expected)
            assert_close(np.mean(step.losses), loss)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        weights = device.read()
        assert set(weights) == {name for name, each in self.graph.stored.items() if each.is_weight}
        for name, values in weights.items():
            assert_close(values, self.tensors[name])
        return device


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected.detach().numpy(), rtol=1e-4, atol=2e-5)


@pytest.fixture
def t(tmp_path):
    return Twins(tmp_path)


# Weights.


def test_a_frozen_kernel_with_a_trained_bias_is_one_layer(t):
    y = t.Gemm(t.scaled_input(5), t.weight("w", 5, 3, trainable=False), t.weight("b", 3))
    t.train_both(y, lambda x, s, w, b: x * s @ w + b)
    assert t.layers()[-1]["frozen"] == ["kernel"]


def test_every_kind_of_weight_takes_a_regularizer(t):
    shapes = {"e": (7, 4), "k": (4, 1, 3), "g": (3,), "b": (3,), "w": (3, 2), "p": (2,), "a": ()}
    e, k, g, b, w, p, a = (t.weight(n, *shape, l1=0.1, l2=0.2) for n, shape in shapes.items())
    tokens = t.Transpose(t.Gather(e, t.input(BATCH, 5, below=7)), perm=[0, 2, 1])
    y = t.LayerNormalization(t.Conv(tokens, k, group=4), g, b)
    y = t.Mul(t.PRelu(t.MatMul(y, w), p), a)

    def function(x, e, k, g, b, w, p, a):
        y = F.layer_norm(F.conv1d(e[x].transpose(1, 2), k, groups=4), [3], g, b) @ w
        return torch.where(y > 0, y, y * p) * a

    def penalty(x, **weights):
        return sum(0.1 * w.abs().sum() + 0.2 * w.square().sum() for w in weights.values())

    t.train_both(y, function, penalty)


def test_tied_embeddings(t):
    e = t.weight("e", 7, 4)
    y = t.MatMul(t.Tanh(t.Gather(e, t.input(BATCH, 5, below=7))), t.Transpose(e))
    t.train_both(y, lambda x, e: e[x].tanh() @ e.T)
    assert t.layers()[-1]["type"] == "tied_dense"


def test_a_kernel_and_its_transpose(t):
    w = t.weight("w", 5, 3, l2=0.1)
    y = t.Gemm(t.Tanh(t.MatMul(t.input(BATCH, 5), w)), w, transB=1)
    t.train_both(y, lambda x, w: (x @ w).tanh() @ w.T, lambda x, w: 0.1 * w.square().sum())
    assert sum(layer["type"] == "dense" for layer in t.layers()) == 2


@pytest.mark.parametrize("rows", [(0, 3, 3, 6), (0, 3, 2, 5), (0, 3, 0, 3)])
def test_slices_of_one_kernel_and_bias(t, rows):
    x, w, b = t.input(BATCH, 5), t.weight("w", 6, 5), t.weight("b", 6)
    first, second = (
        t.Gemm(x, t.Slice(w, [start], [end]), t.Slice(b, [start], [end]), transB=1)
        for start, end in (rows[:2], rows[2:])
    )

    def function(x, w, b):
        y = F.linear(x, w, b)
        return y[:, rows[0] : rows[1]] * y[:, rows[2] : rows[3]].tanh()

    t.train_both(t.Mul(first, t.Tanh(second)), function)


def test_a_frozen_weight_is_penalized_whole_though_only_a_part_is_read(t):
    part = t.Slice(t.weight("w", 5, 6, trainable=False, l2=0.1), [0], [3], [1])
    y = t.MatMul(t.scaled_input(5), part)
    t.train_both(y, lambda x, s, w: x * s @ w[:, :3], lambda x, s, w: 0.1 * w.square().sum())


def test_a_product_that_is_split_as_in_gpt2(t):
    rows = t.Reshape(t.input(BATCH, 3, 5), [-1, 5])
    both = t.Reshape(t.Gemm(rows, t.weight("w", 5, 4), t.weight("b", 4)), [BATCH, 3, 4])
    y = t.Mul(*t.graph.op_with_outputs(2, "Split", both, axis=2))
    t.train_both(y, lambda x, w, b: torch.mul(*(x @ w + b).split(2, 2)))


def test_weight_norm_is_computed_once_for_the_batch(t):
    def normed(v, g, axes):
        return t.Mul(t.Div(v, t.ReduceL2(v, axes)), g)

    kernel = normed(t.weight("v", 3, 2, 3, 3), t.weight("g", 3, 1, 1, 1), [1, 2, 3])
    y = t.Flatten(t.Conv(t.scaled_input(2, 4, 4), kernel, t.weight("b", 3)))
    y = t.Gemm(y, normed(t.weight("u", 2, 12), t.weight("h", 2, 1), [1]), transB=1)

    def function(x, s, v, g, b, u, h):
        y = F.conv2d(x * s, torch._weight_norm(v, g, 0), b)
        return F.linear(y.flatten(1), torch._weight_norm(u, h, 0))

    t.train_both(y, function)
    assert [each["type"] for each in t.layers() if "computed" in each] == ["conv2d", "dense"]


def test_a_low_rank_change_of_a_frozen_table(t):
    change = t.MatMul(t.weight("a", 7, 2), t.weight("b", 2, 4))
    table = t.Add(t.weight("e", 7, 4, trainable=False), change)
    t.train_both(t.Gather(table, t.input(BATCH, 5, below=7)), lambda x, e, a, b: (e + a @ b)[x])


def test_a_class_token_and_some_of_the_positions(t):
    token = t.Expand(t.weight("c", 1, 1, 5), [BATCH, 1, 5])
    positions = t.Slice(t.weight("p", 1, 9, 5), [0], [4], [1])
    y = t.Add(t.Concat(token, t.input(BATCH, 3, 5), axis=1), positions)
    t.train_both(y, lambda x, c, p: torch.cat([c.expand(BATCH, 1, 5), x], 1) + p[:, :4])


def test_learned_queries_with_the_batch_second(t):
    queries = t.Expand(t.weight("q", 2, 1, 5), [2, BATCH, 5])
    y = t.Einsum(queries, t.input(3, BATCH, 5, batch_axis=1), equation="qbd,tbd->qbt")
    t.train_both(y, lambda x, q: torch.einsum("qd,tbd->qbt", q[:, 0], x))


def test_a_learned_bound_and_an_element_on_a_bound(t):
    y = t.Clip(t.scaled_input(5), "", t.weight("m", values=0.2))
    y = t.Add(y, t.Clip(t.weight("z", values=np.zeros(5)), 0.0))
    t.train_both(y, lambda x, s, m, z: (x * s).clamp(max=m) + z.clamp(min=0))


# Operators.

IMAGE_OPS = {
    "max": (lambda t, x: t.Max(x, t.Neg(t.Tanh(x))), lambda x: torch.maximum(x, -x.tanh())),
    "where": (
        lambda t, x: t.Where(t.Less(x, 0.1), t.Exp(x), 2.0),
        lambda x: torch.where(x < 0.1, x.exp(), 2.0),
    ),
    "tan": (lambda t, x: t.Tan(t.Tanh(x)), lambda x: x.tanh().tan()),
    "stop": (lambda t, x: t.Mul(x, t.StopGradient(x)), lambda x: x * x.detach()),
    "pad": (
        lambda t, x: t.Pad(x, [0, 1, 0, 2, 0, 0, 1, 0], 0.5),
        lambda x: F.pad(x, [2, 0, 0, 1, 1, 0], value=0.5),
    ),
    "reflect": (
        lambda t, x: t.Pad(x, [0, 0, 1, 2, 0, 0, 1, 0], mode="reflect"),
        lambda x: F.pad(x, [2, 0, 1, 1], mode="reflect"),
    ),
    "gather": (lambda t, x: t.Gather(x, [3, 0, 3], axis=2), lambda x: x[:, :, [3, 0, 3]]),
    "max_pool": (
        lambda t, x: t.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4, ceil_mode=1),
        lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
    ),
    "average_pool": (
        lambda t, x: t.AveragePool(x, kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1),
        lambda x: F.avg_pool2d(x, 3, 1, 1),
    ),
    "resize": (
        lambda t, x: t.Resize(x, "", "", [BATCH, 2, 3, 7], mode="linear"),
        lambda x: F.interpolate(x, (3, 7), mode="bilinear"),
    ),
    "enlarge": (
        lambda t, x: t.Resize(x, "", [1.0, 1.0, 2.0, 2.0]),
        lambda x: F.interpolate(x, scale_factor=2),
    ),
    "top_k": (
        lambda t, x: t.graph.op_with_outputs(2, "TopK", x, t.graph.constant([3]), axis=2)[0],
        lambda x: x.topk(3, 2).values,
    ),
    "sample_sum": (
        lambda t, x: t.SampleSum(t.Reshape(t.Transpose(x, perm=[1, 0, 2, 3]), [-1, 4])),
        lambda x: x.sum([1, 2, 3]),
    ),
}


@pytest.mark.parametrize("name", IMAGE_OPS)
def test_an_operator_on_images(t, name):
    record, function = IMAGE_OPS[name]
    t.train_both(record(t, t.scaled_input(2, 4, 4)), lambda x, s: function(x * s))


@pytest.mark.parametrize("groups", [2, 4])
def test_a_grouped_transposed_convolution(t, groups):
    x, w = t.scaled_input(4, 3, 3), t.weight("w", 4, 3, 3, 2)
    y = t.ConvTranspose(x, w, group=groups, strides=[2, 2], pads=[1, 0, 1, 0])
    t.train_both(y, lambda x, s, w: F.conv_transpose2d(x * s, w, None, 2, (1, 0), groups=groups))


@pytest.mark.parametrize("places", [(), (3,), (3, 2)])
@pytest.mark.parametrize(
    "op, loss",
    [("SoftmaxCrossEntropyLoss", F.cross_entropy), ("NegativeLogLikelihoodLoss", F.nll_loss)],
)
def test_a_loss_with_ignored_labels_and_weighted_classes(t, op, loss, places):
    scores, labels = t.scaled_input(5, *places), t.input(BATCH, *places, name="y", below=5)
    t.tensors["y"].view(-1)[1] = -100
    shares = torch.arange(1.0, 6.0)
    y = getattr(t, op)(scores, labels, shares.numpy(), reduction="none", ignore_index=-100)
    t.train_both(y, lambda x, s, y: loss(x * s, y, shares, reduction="none"))


def test_a_loss_over_the_tokens_of_all_samples(t):
    scores = t.Reshape(t.scaled_input(3, 5), [-1, 5])
    labels = t.Reshape(t.input(BATCH, 3, name="y", below=5), [-1])
    y = t.SampleSum(t.SoftmaxCrossEntropyLoss(scores, labels, reduction="none"))
    t.train_both(y, lambda x, s, y: F.cross_entropy((x * s).mT, y, reduction="none").sum(1))


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("affine", [False, True])
def test_batch_normalization_used_twice(t, frozen, affine):
    y = t.scaled_input(3, 2)
    scale = [t.weight("g", 3), t.weight("b", 3)] if affine else [np.ones(3), np.zeros(3)]
    statistics = [t.weight(name, values=[0.5, 1, 2], trainable=False) for name in "mv"]
    for _ in range(2):
        y = t.Sin(t.BatchNormalization(y, *scale, *statistics, frozen=frozen, unbiased=True))

    def function(x, s, m, v, g=None, b=None):
        once = F.batch_norm(x * s, m, v, g, b, not frozen).sin()
        return F.batch_norm(once, m, v, g, b, not frozen).sin()

    t.train_both(y, function)


@pytest.mark.parametrize(
    "settings, optimizer",
    [
        (
            {"type": "sgd", "momentum": 0.5, "nesterov": True, "rate_after_momentum": True},
            lambda all: torch.optim.SGD(all, 0.1, 0.5, nesterov=True),
        ),
        (
            {"type": "adagrad", "epsilon": 0.01, "convention": "pytorch"},
            lambda all: torch.optim.Adagrad(all, 0.1, initial_accumulator_value=0.1, eps=0.01),
        ),
        (
            {"type": "adadelta", "epsilon": 0.01},
            lambda all: torch.optim.Adadelta(all, 0.1, 0.95, 0.01),
        ),
        (
            {"type": "adamax", "epsilon": 0.01, "convention": "pytorch"},
            lambda all: torch.optim.Adamax(all, 0.1, eps=0.01),
        ),
        (
            {"type": "nadam", "epsilon": 0.01},
            lambda all: torch.optim.NAdam(all, 0.1, eps=0.01, momentum_decay=1),
        ),
    ],
)
def test_an_optimizer(t, settings, optimizer):
    settings = settings | {"learning_rate": 0.1}
    t.train_both(t.scaled_input(5), lambda x, s: x * s, None, optimizer, settings, steps=6)


# Chance.


def test_dropout_shares_draws_as_its_noise_shape_says_and_only_in_training(t):
    y = t.Dropout(t.scaled_input(200, 3), 0.25, noise_shape=[BATCH, 200, 1])
    device = Device(t.model(y, [BATCH, 200, 3]), threads=1)
    assert device.predict(t.inputs)[0].all()
    kept = device.train(t.inputs).outputs[0] != 0
    assert (kept.all(2) == kept.any(2)).all() and (kept[0] != kept[1]).any()
    assert kept.mean() == pytest.approx(0.75, abs=0.05)


@pytest.mark.parametrize(
    "op, options, mean, deviation",
    [
        ("RandomNormalLike", {"mean": 1.0, "scale": 2.0}, 1, 2),
        ("RandomUniformLike", {"low": -1.0, "high": 5.0}, 2, 3**0.5),
    ],
)
def test_draws_differ_by_sample_and_step(t, op, options, mean, deviation):
    y = t.Add(t.input(BATCH, 1), getattr(t, op)(np.zeros((BATCH, 1000)), **options))
    device = Device(t.model(y, [BATCH, 1000], "predict"), threads=1)
    first, second = (device.predict([np.zeros((BATCH, 1))])[0] for _ in range(2))
    assert (first.mean(), first.std()) == pytest.approx((mean, deviation), abs=0.1)
    assert abs(np.corrcoef([*first, *second]) - np.eye(2 * BATCH)).max() < 0.15


def test_a_weight_that_is_spread_over_the_batch_is_dropped_for_each_sample(t):
    positions = t.Expand(t.Slice(t.weight("p", 1, 300), [0], [200], [1]), [BATCH, 200])
    y = t.Add(t.Dropout(positions, 0.5), t.input(BATCH, 1))
    (found,) = Device(t.model(y, [BATCH, 200]), threads=1).train([np.zeros((BATCH, 1))]).outputs
    assert (found[0] != found[1]).any()


def test_noise_on_a_weight_is_the_same_for_all_samples(t):
    w = t.weight("w", 5, 3)
    y = t.MatMul(t.input(BATCH, 5), t.Add(w, t.RandomNormalLike(w)))
    device = Device(t.model(y, [BATCH, 3]), threads=1)
    first, second = (device.train([np.ones((BATCH, 5))], learning_rate=0).outputs[0] for _ in "12")
    assert (first == first[0]).all() and (first != second).all()


# Formats and places.


def test_only_wide_nodes_compute_in_float32(t):
    wide = t.MatMul(t.input(BATCH, 5), t.weight("w", 5, 3), wide=True)
    narrow = t.Relu(t.Add(wide, t.weight("b", values=np.zeros(3))))
    y = t.Concat(wide, narrow, axis=1, wide=True)
    model = t.model(y, [BATCH, 6], "predict", **{"precision.policy": "mixed_float16"})
    (found,) = Device(model, threads=1).predict(t.inputs)
    np.testing.assert_allclose(found[:, :3], (t.tensors["x"] @ t.tensors["w"]).detach(), atol=1e-6)
    np.testing.assert_array_equal(found[:, 3:], np.float16(found[:, :3]).clip(0))


def test_a_layer_knows_the_nodes_that_were_fused_into_it(t):
    y = t.Relu(t.Add(t.MatMul(t.input(BATCH, 5), t.weight("w", 5, 3), name="fc"), t.weight("b", 3)))
    deviations = t.Sub(y, t.ReduceMean(y, [1]))
    spread = t.Sqrt(t.Add(t.ReduceMean(t.Mul(deviations, deviations), [1]), 1e-5))
    model = t.model(t.Div(deviations, spread, name="norm"), [BATCH, 3])
    assert model.nodes_of("fc") == t.graph.nodes[:3]
    assert model.nodes_of("norm") == t.graph.nodes[3:]


MASKINGS = {
    "where": lambda t, x, m, at: t.Where(t.Greater(m, 0), x, -1e9, place=at),
    "constant": lambda t, x, m, at: t.Add(t.Add(x, m), np.triu(np.full((5, 5), -1e9), 1), place=at),
    "product": lambda t, x, m, at: t.Add(x, t.Mul(t.Cast(m, to=10), -1e9, place=at)),
}


@pytest.mark.parametrize("masking", MASKINGS)
def test_a_masks_constant_that_float16_cannot_hold_is_found_at_its_line(t, masking):
    scores, mask = t.scaled_input(5, 5), t.input(BATCH, 5, 1, name="m", below=2)
    y = t.Softmax(MASKINGS[masking](t, scores, mask, Place("train.py", 12)))
    model = t.model(y, [BATCH, 5, 5], **{"precision.policy": "mixed_float16"})
    recording = Recording(BATCH)
    Device(model, 1, recording).train(t.inputs)
    result = json.loads(diagnose_recording(model, recording, 1, lambda fault: None).json())
    first = next(finding for finding in result["findings"] if "step" in finding)
    assert (first["rule"], first["line"]) == ("constant-overflow", 12)


def test_a_refusal_names_the_scripts_lines(t):
    x = t.input(BATCH, 5)
    mean = t.ReduceMean(x, [0], place=Place("train.py", 7))
    y = t.Add(mean, t.Det(x, place=Place("model.py", 9)))
    with pytest.raises(
        wafersim.InputError, match=r"(?s)Det: .*model.py:9.*batch: .*train.py:7"
    ) as e:
        t.model(y, [1, 5])
    assert "export" not in str(e.value)


def test_a_query_that_sees_no_key_spoils_no_gradient(t):
    seen = np.tril(np.ones((3, 3), bool), -1)
    x = t.scaled_input(2, 3, 4)

    def attend(x, s):
        return F.scaled_dot_product_attention(x * s, x * s, x * s, torch.tensor(seen))

    t.train_both(t.Attention(x, x, x, seen), attend)
