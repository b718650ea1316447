"""model.weight_sparsity: what it does to the values, and what it saves with streamed weights."""

import itertools

import h5py
import numpy as np
import pytest
import torch
import torch.nn.functional as F

STEPS, BATCH, SPARSITY = 6, 4, 0.6
KERNELS = ("plain/kernel", "grouped/kernel", "shared/kernel", "last/kernel")
EXECUTIONS = ("pipeline", "weight_streaming")
NETWORK = {
    "model": {
        "input": {"shape": [6, 3]},
        "layers": [
            {"type": "conv1d", "name": "plain", "filters": 8, "kernel_size": 3},
            {"type": "conv1d", "name": "grouped", "filters": 12, "kernel_size": 2, "groups": 2},
            {"type": "dense", "name": "shared", "units": 12, "activation": "tanh"},
            {"reuse": "shared", "name": "again"},
            {"type": "flatten"},
            {"type": "dense", "name": "last", "units": 5},
        ],
        "loss": "mean_squared_error",
        "weight_sparsity": SPARSITY,
    },
    "data": {"batch_size": BATCH},
    "optimizer": {"type": "sgd", "learning_rate": 0.1, "momentum": 0.9, "global_clipnorm": 0.5},
    "precision": {"policy": "float32"},
    "run": {"steps": STEPS, "grid": [5, 4], "fidelity": "stream", "on_rule_error": "continue"},
}


def train(wafersim, *args, out="out", steps=STEPS, **settings):
    """Gives the last weights."""
    workload = wafersim.write("network.yaml", NETWORK)
    wafersim.result("run", workload, "--out", out, "--steps", steps, *args, settings=settings)
    return weights_in(wafersim.folder / out / f"checkpoint-{steps}.h5")


def weights_in(checkpoint):
    found = {}

    def collect(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = item[()]

    with h5py.File(checkpoint) as file:
        file["weights"].visititems(collect)
    return found


def zeros_of(weights):
    return {name: (weights[name] == 0).tolist() for name in KERNELS}


def torch_network(x, weights):
    for layer, groups in (("plain", 1), ("grouped", 2)):
        kernel = weights[f"{layer}/kernel"].permute(2, 1, 0)
        x = F.conv1d(x.mT, kernel, weights[f"{layer}/bias"], groups=groups).mT
    for _ in range(2):
        x = torch.tanh(x @ weights["shared/kernel"] + weights["shared/bias"])
    return x.flatten(1) @ weights["last/kernel"] + weights["last/bias"]


@pytest.mark.parametrize("fidelity", ["stream", "cycle"])
@pytest.mark.parametrize("execution", EXECUTIONS)
def test_it_trains_as_pytorch_does_with_the_same_mask(wafersim, execution, fidelity):
    """The start is dense, and the clipping would notice a gradient of a masked weight."""
    drawn = train(wafersim, out="drawn", steps=1)
    torch.manual_seed(0)
    inputs, labels = torch.randn(BATCH, 6, 3), 3 * torch.randn(BATCH, 5)
    start = {name: torch.randn(weight.shape) / 3 for name, weight in drawn.items()}
    with h5py.File(wafersim.folder / "start.h5", "w") as file:
        file.update({name: value.numpy() for name, value in start.items()})
        file.update(input=inputs.numpy(), label=labels.numpy())
    ours = train(
        wafersim,
        **{"model.weights": "start.h5", "data.hdf5": "start.h5"},
        **{"run.execution": execution, "run.fidelity": fidelity},
    )

    masks = {name: torch.tensor(drawn[name] != 0 if name in KERNELS else True) for name in drawn}
    theirs = {name: (start[name] * masks[name]).requires_grad_() for name in start}
    trainer = torch.optim.SGD(theirs.values(), lr=0.1, momentum=0.9)
    for _ in range(STEPS):
        trainer.zero_grad()
        masked = {name: weight * masks[name] for name, weight in theirs.items()}
        F.mse_loss(torch_network(inputs, masked), labels).backward()
        assert torch.nn.utils.clip_grad_norm_(theirs.values(), 0.5) > 0.5
        trainer.step()

    assert zeros_of(ours) == zeros_of(drawn)
    for name, weight in theirs.items():
        np.testing.assert_allclose(ours[name], weight.detach(), rtol=0, atol=1e-5, err_msg=name)


def test_a_transformer_has_only_its_kernels_masked(wafersim):
    settings = {"model.weight_sparsity": 0.75, "run.fidelity": "stream"}
    wafersim.result("run", "tiny-gpt", "--steps", 5, "--out", "out", settings=settings)
    weights = weights_in(wafersim.folder / "out" / "checkpoint-5.h5")
    kernels = [name for name in weights if name.endswith("kernel")]
    assert len(kernels) == 12
    for name, weight in weights.items():
        if name in kernels:
            assert np.mean(weight == 0) == pytest.approx(0.75, abs=0.005), name
        elif not name.endswith("key/bias"):  # Which has no gradient.
            assert np.mean(weight == 0) < 0.05, name


def test_the_mask_is_the_same_however_the_model_is_run(wafersim):
    usual = zeros_of(train(wafersim))
    other = {"run.grid": [3, 7], "run.systems": 2, "precision.policy": "mixed_float16"}
    assert zeros_of(train(wafersim, "--threads", 3, "--seed", 5, out="other", **other)) == usual


def test_a_resumed_run_keeps_the_mask_and_refuses_another(wafersim):
    train(wafersim, steps=2)
    resumed, unbroken = train(wafersim, "--resume"), train(wafersim, out="unbroken")
    np.testing.assert_equal(resumed, unbroken)
    args = ("run", "network.yaml", "--out", "out", "--steps", 9, "--resume")
    message = wafersim.refusal(*args, settings={"model.weight_sparsity": 0.5})
    assert "model.weight_sparsity 0.6" in message


@pytest.mark.parametrize("value", [1, 1.5, -0.1, 75, "half", "75%", [0.5], True])
def test_a_bad_share_is_refused(wafersim, value):
    message = wafersim.refusal("check", "iris", settings={"model.weight_sparsity": value})
    assert "weight_sparsity" in message


def test_in_a_pipeline_it_changes_values_only(wafersim):
    args = ("run", "tiny-gpt", "--timing-only", "--fidelity", "stream")
    dense = {"run.execution": "pipeline"}
    sparse = {**dense, "model.weight_sparsity": 0.9}
    results = [wafersim.result(*args, settings=each) for each in (dense, sparse)]
    assert results[0]["performance"] == results[1]["performance"]
    assert "changes values only" in wafersim(*args, settings=sparse).stdout


# On a wafer so small that this model keeps it busy.
TRANSFORMER = {
    "model": {
        "transformer": {
            "family": "bert",
            "head": "classifier",
            "layers": 2,
            "hidden": 256,
            "heads": 4,
            "vocab": 100,
        }
    },
    "data": {"sequence_length": 16, "batch_size": 32},
    "optimizer": {"type": "sgd"},
    "run": {"execution": "weight_streaming", "steps": 1, "timing_only": True, "fidelity": "stream"},
}
SMALL_WAFER = {"arch.fabric.width": 32, "arch.fabric.height": 8, "arch.io.store_layer_seconds": 0}
SLOW_STORE = {"arch.io.store_bytes_per_second": 2e10}


def sweep(wafersim, key, values, chip=None):
    """Gives the performance with each value of a key. None may beat the chip's peak."""
    workload = wafersim.write("transformer.yaml", TRANSFORMER)
    runs = []
    for value in values:
        settings = {**SMALL_WAFER, **(chip or {}), key: value}
        result = wafersim.result("run", workload, settings=settings)
        figures = result["performance"]
        assert 0 < figures["flops_per_second"] <= figures["peak_flops_per_second"]
        assert figures["chip_utilization"] <= figures["utilization"] <= 1
        assert all(layer["utilization"] <= 1 for layer in result["layers"])
        runs.append(figures)
    return runs


def gains(runs):
    return [a["cycles_per_step"] / b["cycles_per_step"] for a, b in itertools.pairwise(runs)]


def test_sparsity_helps_while_arithmetic_binds(wafersim):
    runs = sweep(wafersim, "model.weight_sparsity", [0, 0.5, 0.75])
    assert all(1.5 < gain < 2 for gain in gains(runs))
    assert [run["bottleneck"] for run in runs] == ["arithmetic"] * 3
    assert runs[0]["dense_flops_per_second"] == pytest.approx(runs[0]["flops_per_second"])
    assert runs[2]["dense_flops_per_second"] > runs[2]["peak_flops_per_second"]
    # Attention's own products, a hundredth of all, are not skipped.
    assert 0.25 < runs[2]["flops_per_second"] / runs[2]["dense_flops_per_second"] < 0.27


def test_sparsity_helps_less_once_the_fabric_binds(wafersim):
    """The sums along the rows do not shrink, and narrow links make them slow."""
    key, shares = "model.weight_sparsity", [0, 0.9]
    wide, narrow = (sweep(wafersim, key, shares, {"arch.fabric.link_bits": n}) for n in (64, 8))
    assert wide[0]["bottleneck"] == "arithmetic"
    assert narrow[1]["bottleneck"] == "fabric"
    assert 1 < gains(narrow)[0] < 0.8 * gains(wide)[0]


def test_the_time_on_a_slow_link_to_the_host_falls_with_the_density(wafersim):
    runs = sweep(wafersim, "model.weight_sparsity", [0, 0.5], {"arch.io.bytes_per_second": 1e8})
    assert [run["bottleneck"] for run in runs] == ["io", "io"]
    # The embeddings and the padding still cross it.
    assert 1.6 < gains(runs)[0] < 2


@pytest.mark.parametrize(
    ("key", "values", "chip", "limit"),
    [
        ("model.weight_sparsity", [0, 0.5, 0.9, 0.95], SLOW_STORE, "weight_store"),
        ("run.systems", [1, 2, 16, 32], SLOW_STORE, "weight_store"),
        ("run.systems", [1, 2, 16, 32], {"arch.io.bytes_per_second": 1e10}, "io"),
    ],
)
def test_more_helps_until_something_off_the_wafer_binds(wafersim, key, values, chip, limit):
    runs = sweep(wafersim, key, values, chip)
    first, _, last = gains(runs)
    assert runs[0]["bottleneck"] == "arithmetic"
    assert first > 1.3
    assert 0.9 < last < 1.1
    assert [run["bottleneck"] for run in runs[2:]] == [limit, limit]


def test_a_formula_stays_dense_whatever_its_weights_are_called(wafersim):
    scale = {"type": "formula", "name": "scale", "formula": "a * kernel * kernel"}
    layers = [*NETWORK["model"]["layers"], scale | {"weights": {"kernel": [5]}}]
    weights = train(wafersim, **{"model.layers": layers})
    assert weights["scale/kernel"].all()
    assert not weights["last/kernel"].all()
