"""In float32, the layers for pictures and sequences give PyTorch's outputs and gradients."""

import h5py
import numpy as np
import pytest
import torch
import torch.nn.functional as F
import yaml

STEPS, BATCH, RATE, TOLERANCE = 2, 4, 0.5, 2e-5
RUN = {"fidelity": "stream", "on_rule_error": "continue"}


def numbered(stem, tensors):
    return {f"{stem}_{i}" if i else stem: tensor for i, tensor in enumerate(tensors)}


def write_hdf5(file, datasets):
    with h5py.File(file, "w") as out:
        for name, tensor in datasets.items():
            out[name] = tensor.detach().numpy()


def assert_close(actual, expected, name, tolerance):
    expected = np.asarray(expected)
    assert np.shape(actual) == expected.shape, name
    scale = max(1, np.abs(expected).max())
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale, err_msg=name)


def check(wafersim, model, inputs, weights, forward, policy="float32", tolerance=TOLERANCE):
    """Predicts, and then trains by SGD. `forward(inputs, weights, training)` gives the outputs."""
    weights = {name: w.clone().requires_grad_("moving" not in name) for name, w in weights.items()}
    outputs = forward(inputs, weights, False)
    labels = [torch.randn_like(y) for y in outputs]
    write_hdf5(wafersim.folder / "data.h5", numbered("input", inputs) | numbered("label", labels))
    write_hdf5(wafersim.folder / "start.h5", weights)
    workload = {
        "model": {"loss": "mean_squared_error", "weights": "start.h5", **model},
        "data": {"hdf5": "data.h5", "batch_size": BATCH},
        "optimizer": {"type": "sgd", "learning_rate": RATE},
        "precision": {"policy": policy},
        "run": {"steps": STEPS, **RUN},
    }
    file = wafersim.write("workload.yaml", workload)

    result = wafersim.result("run", file, "--out", "predict", "--mode", "predict")
    assert result["model"]["parameters"] == sum(w.numel() for w in weights.values())
    with h5py.File(wafersim.folder / "predict/results.h5") as results:
        for name, y in numbered("predictions", outputs).items():
            assert_close(results[name], y.detach(), name, tolerance)

    wafersim.result("run", file, "--out", "train")
    shares = [each.get("loss_weight", 1) for each in model.get("outputs", [{}])]
    trainer = torch.optim.SGD([w for w in weights.values() if w.requires_grad], lr=RATE)
    losses = []
    for _ in range(STEPS):
        parts = zip(shares, forward(inputs, weights, True), labels, strict=True)
        loss = sum(share * F.mse_loss(y, label) for share, y, label in parts)
        losses.append(loss.item())
        trainer.zero_grad()
        loss.backward()
        trainer.step()
    with h5py.File(wafersim.folder / "train/results.h5") as results:
        assert_close(results["loss"], losses, "loss", tolerance)
    with h5py.File(wafersim.folder / f"train/checkpoint-{STEPS}.h5") as checkpoint:
        for name, weight in weights.items():
            assert_close(checkpoint["weights"][name], weight.detach(), name, tolerance)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def draw(**shapes):
    return {name: torch.rand(shape) / 2 - 0.2 for name, shape in shapes.items()}


def channels_first(function):
    """Lets one of PyTorch's functions take and give tensors that have their channels last."""
    return lambda x, *rest: function(x.movedim(-1, 1), *rest).movedim(1, -1)


def conv(pad=None, **arguments):
    """`pad` is as for F.pad: the last axis first."""

    @channels_first
    def apply(x, w, training=False):
        kernel = w["kernel"].movedim((-1, -2), (0, 1))
        function = F.conv1d if x.dim() == 3 else F.conv2d
        return function(F.pad(x, pad) if pad else x, kernel, w.get("bias"), **arguments)

    return apply


def depthwise(**arguments):
    def apply(x, w, training=False):
        kernel = w["kernel"].flatten(-2).unsqueeze(-2)
        return conv(groups=x.shape[-1], **arguments)(x, {**w, "kernel": kernel})

    return apply


def separable(x, w, training):
    x = depthwise(padding=1)(x, {"kernel": w["depthwise_kernel"]})
    return conv()(x, {"kernel": w["pointwise_kernel"], "bias": w["bias"]})


def transposed(pad=(0, 0), **arguments):
    """`pad` changes the output, and crops it where it is negative."""

    @channels_first
    def apply(x, w, training):
        function = F.conv_transpose1d if x.dim() == 3 else F.conv_transpose2d
        return F.pad(function(x, w["kernel"].movedim((-1, -2), (0, 1)), **arguments), pad)

    return apply


def plain(function, *arguments, **named):
    return channels_first(lambda x, w, training: function(x, *arguments, **named))


def batch_norm(frozen=False):
    @channels_first
    def apply(x, w, training):
        scale_and_shift = [w.get("gamma"), w.get("beta")]
        if frozen or not training:
            moving = w["moving_mean"], w["moving_variance"]
            return F.batch_norm(
                x,
                *moving,
                *(each.detach() for each in scale_and_shift if each is not None),
                eps=1e-3,
            )
        # Keras's moving variance follows the biased one, unlike PyTorch's.
        variance, mean = torch.var_mean(x.detach().transpose(0, 1).flatten(1), 1, correction=0)
        w["moving_mean"].lerp_(mean, 0.25)
        w["moving_variance"].lerp_(variance, 0.25)
        return F.batch_norm(x, None, None, *scale_and_shift, training=True, eps=1e-3)

    return apply


def group_norm(groups):
    return channels_first(lambda x, w, _: F.group_norm(x, groups, w["gamma"], w["beta"], 1e-3))


PICTURE, SEQUENCE, VECTOR = (7, 6, 4), (9, 4), (4,)
SCALED = {"gamma": (4,), "beta": (4,)}
MOVING = {"moving_mean": (4,), "moving_variance": (4,)}
UP = "filters: 3, use_bias: false, kernel_size"

# The layer in YAML, the shape of its input, those of its weights, and PyTorch's function.
LAYERS = [
    (
        "conv2d, filters: 5, kernel_size: [3, 2]",
        PICTURE,
        {"kernel": (3, 2, 4, 5), "bias": (5,)},
        conv(),
    ),
    (
        "conv2d, filters: 5, kernel_size: 3, strides: 2, padding: same, use_bias: false",
        PICTURE,
        {"kernel": (3, 3, 4, 5)},
        conv((0, 1, 1, 1), stride=2),
    ),
    (
        "conv2d, filters: 2, kernel_size: 1, strides: [3, 2], use_bias: false",
        PICTURE,
        {"kernel": (1, 1, 4, 2)},
        conv(stride=(3, 2)),
    ),
    (
        "conv2d, filters: 6, kernel_size: 2, dilation_rate: 3, padding: same, groups: 2",
        PICTURE,
        {"kernel": (2, 2, 2, 6), "bias": (6,)},
        conv((1, 2, 1, 2), dilation=3, groups=2),
    ),
    (
        "conv1d, filters: 3, kernel_size: 3, dilation_rate: 2, padding: causal",
        SEQUENCE,
        {"kernel": (3, 4, 3), "bias": (3,)},
        conv((4, 0), dilation=2),
    ),
    (
        "depthwise_conv2d, kernel_size: 3, strides: 2",
        PICTURE,
        {"kernel": (3, 3, 4, 1), "bias": (4,)},
        depthwise(stride=2),
    ),
    (
        "depthwise_conv1d, kernel_size: 2, depth_multiplier: 3",
        SEQUENCE,
        {"kernel": (2, 4, 3), "bias": (12,)},
        depthwise(),
    ),
    (
        "separable_conv2d, filters: 3, kernel_size: 3, depth_multiplier: 2, padding: same",
        PICTURE,
        {"depthwise_kernel": (3, 3, 4, 2), "pointwise_kernel": (1, 1, 8, 3), "bias": (3,)},
        separable,
    ),
    (
        f"conv2d_transpose, {UP}: 2, strides: 2",
        PICTURE,
        {"kernel": (2, 2, 3, 4)},
        transposed(stride=2),
    ),
    (
        f"conv2d_transpose, {UP}: [3, 4], strides: 2, padding: same",
        PICTURE,
        {"kernel": (3, 4, 3, 4)},
        transposed((-1, -1, 0, -1), stride=2),
    ),
    (
        f"conv1d_transpose, {UP}: 3, strides: 2, padding: same, output_padding: 1",
        SEQUENCE,
        {"kernel": (3, 3, 4)},
        transposed((0, -1), stride=2),
    ),
    (
        f"conv1d_transpose, {UP}: 3, dilation_rate: 2",
        SEQUENCE,
        {"kernel": (3, 3, 4)},
        transposed(dilation=2),
    ),
    ("max_pooling2d", PICTURE, {}, plain(F.max_pool2d, 2)),
    (
        "max_pooling1d, pool_size: 3, strides: 2, padding: same",
        SEQUENCE,
        {},
        plain(F.max_pool1d, 3, 2, 1),
    ),
    ("average_pooling1d, pool_size: 3, strides: 2", SEQUENCE, {}, plain(F.avg_pool1d, 3, 2)),
    (
        "average_pooling2d, pool_size: 3, strides: 1, padding: same",
        PICTURE,
        {},
        plain(F.avg_pool2d, 3, 1, 1, count_include_pad=False),
    ),
    ("global_max_pooling1d", SEQUENCE, {}, plain(torch.amax, 2)),
    ("global_average_pooling2d, keepdims: true", PICTURE, {}, plain(F.adaptive_avg_pool2d, 1)),
    ("up_sampling1d, size: 3", SEQUENCE, {}, plain(F.interpolate, scale_factor=3)),
    ("up_sampling2d", PICTURE, {}, plain(F.interpolate, scale_factor=2)),
    (
        "up_sampling2d, size: [2, 3], interpolation: bilinear",
        PICTURE,
        {},
        plain(F.interpolate, scale_factor=(2, 3), mode="bilinear"),
    ),
    ("zero_padding2d, padding: [[1, 2], [0, 3]]", PICTURE, {}, plain(F.pad, (0, 3, 1, 2))),
    ("cropping1d, cropping: [2, 1]", SEQUENCE, {}, plain(F.pad, (-2, -1))),
    ("slice, axis: 2, start: 1, stop: -1, step: 2", PICTURE, {}, lambda x, *_: x[:, :, 1:-1:2]),
    ("permute, dims: [3, 1, 2]", PICTURE, {}, lambda x, *_: x.permute(0, 3, 1, 2)),
    ("reshape, target_shape: [-1, 8]", PICTURE, {}, lambda x, *_: x.reshape(BATCH, -1, 8)),
    ("batch_normalization, momentum: 0.75", PICTURE, SCALED | MOVING, batch_norm()),
    (
        "batch_normalization, momentum: 0.75, scale: false, center: false",
        VECTOR,
        MOVING,
        batch_norm(),
    ),
    ("batch_normalization, trainable: false", SEQUENCE, SCALED | MOVING, batch_norm(frozen=True)),
    ("group_normalization, groups: 2", PICTURE, SCALED, group_norm(2)),
    ("group_normalization, groups: -1", SEQUENCE, SCALED, group_norm(4)),
]


def check_layer(wafersim, layer, shape, shapes, function, **options):
    """The dense layer in front learns only from the gradient that the layer passes on."""
    own = {
        name: w + 1 if name in ("gamma", "moving_variance") else w
        for name, w in draw(**shapes).items()
    }
    weights = {"front/kernel": torch.randn(3, shape[-1]) / 2}
    weights |= {f"it/{name}": w for name, w in own.items()}

    def forward(inputs, w, training):
        its = {name: w[f"it/{name}"] for name in shapes}
        return [function(inputs[0] @ w["front/kernel"], its, training)]

    front = {"type": "dense", "name": "front", "units": shape[-1], "use_bias": False}
    sample = [*shape[:-1], 3]
    model = {
        "input": {"shape": sample},
        "layers": [front, yaml.safe_load(f"{{name: it, type: {layer}}}")],
    }
    check(wafersim, model, [torch.randn(BATCH, *sample) + 0.5], weights, forward, **options)


@pytest.mark.parametrize("case", LAYERS, ids=[case[0] for case in LAYERS])
def test_layer(wafersim, case):
    check_layer(wafersim, *case)


@pytest.mark.parametrize("case", [LAYERS[-5], LAYERS[-2]], ids=["batch", "group"])
def test_statistics_in_one_round_under_a_mixed_policy(wafersim, case):
    check_layer(wafersim, *case, policy="mixed_float16", tolerance=3e-3)


def test_the_first_of_equal_maxima_gets_the_gradient(wafersim):
    # The first channel makes ties, and the second's weight learns which of them won.
    x = torch.stack([torch.randint(-2, 1, (BATCH, 5, 5)).float(), torch.randn(BATCH, 5, 5)], -1)
    layers = [
        {"type": "dense", "units": 1, "use_bias": False},
        {"type": "max_pooling2d", "pool_size": 3, "strides": 2, "padding": "same"},
    ]
    pool = plain(F.max_pool2d, 3, 2, 1)
    check(
        wafersim,
        {"input": {"shape": [5, 5, 2]}, "layers": layers},
        [x],
        {"dense/kernel": torch.tensor([[1.0], [0.0]])},
        lambda inputs, w, training: [pool(inputs[0] @ w["dense/kernel"], w, training)],
    )


JOINS = {
    "add": torch.add,
    "subtract": torch.sub,
    "multiply": torch.mul,
    "average": lambda a, b: (a + b) / 2,
    "maximum": torch.maximum,
    "minimum": torch.minimum,
    "concatenate": lambda a, b: torch.cat([a, b], -1),
}


@pytest.mark.parametrize("join", JOINS)
def test_two_inputs_through_one_tower_to_two_outputs(wafersim, join):
    model = {
        "inputs": [{"name": "left", "shape": [5, 3]}, {"name": "right", "shape": [5, 3]}],
        "layers": [
            {
                "type": "conv1d",
                "name": "tower",
                "filters": 4,
                "kernel_size": 2,
                "activation": "tanh",
            },
            {"reuse": "tower", "name": "twin", "inputs": ["right"]},
            {"type": join, "name": "joined", "inputs": ["tower", "twin"]},
        ],
        "outputs": [{"layer": "joined"}, {"layer": "twin", "loss_weight": 0.25}],
    }

    def forward(inputs, w, training):
        own = {"kernel": w["tower/kernel"], "bias": w["tower/bias"]}
        left, right = (conv()(x, own).tanh() for x in inputs)
        return [JOINS[join](left, right), right]

    weights = {f"tower/{name}": w for name, w in draw(kernel=(2, 3, 4), bias=(4,)).items()}
    check(wafersim, model, [torch.randn(BATCH, 5, 3) for _ in range(2)], weights, forward)
