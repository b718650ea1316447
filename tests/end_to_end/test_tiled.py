"""Models on the chips with HBM."""

import shlex

import pytest

CHIPS = ["tpu-v2", "tpu-v3", "tpu-v4", "ascend-910", "systolic"]
SMALL_CNN = {
    "model": {
        "input": {"shape": [10, 10, 2]},
        "layers": [
            {"type": "conv2d", "filters": 4, "kernel_size": 3, "padding": "same"},
            {"type": "batch_normalization"},
            {"type": "relu"},
            {"type": "max_pooling2d"},
            {"type": "conv2d", "filters": 6, "kernel_size": 3, "strides": 2},
            {"type": "flatten"},
            {"type": "dense", "units": 3},
        ],
        "loss": "softmax_cross_entropy",
    },
    "data": {"batch_size": 6},
    "optimizer": {"type": "sgd", "momentum": 0.9},
}
SMALL_TRANSFORMER = {
    "model": {"transformer": {"family": "gpt2", "layers": 1, "hidden": 8, "heads": 2, "vocab": 20}},
    "data": {"batch_size": 4, "sequence_length": 6},
    "optimizer": {"type": "adamw", "global_clipnorm": 1},
    "precision": {"loss_scale": "dynamic"},
}


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(
    "model", ["iris", SMALL_CNN, SMALL_TRANSFORMER], ids=["iris", "cnn", "gpt"]
)
def test_all_three_engines_agree(wafersim, chip, model):
    workload = model if model == "iris" else wafersim.write("w.yaml", model)
    systems = 1 if model == "iris" else 2
    flags = ["--arch", chip, "--steps=1"]
    result = wafersim.result("run", workload, *flags, settings={"run.systems": systems})
    assert result["mapping"]["execution"] == "tiled"
    bits, time = result["engines"]["checks"]
    assert bits == {"engine": "values", "against": "cycle", "steps": 1}
    assert abs(time["error"]) < 0.05


@pytest.mark.parametrize("chip", ["tpu-v3", "ascend-910"])
def test_iris_is_learnt(wafersim, chip):
    result = wafersim.result("run", "iris", "--arch", chip, "--fidelity=stream")
    assert result["numerics"]["accuracy"] > 0.95


def test_the_figures_are_those_of_a_chip_with_hbm(wafersim):
    flags = ["run", "bert-base", "--arch=tpu-v4", "--set=run.systems=4"]
    result = wafersim.result(*flags)
    memory, performance = result["memory"], result["performance"]
    assert performance["peak_flops_per_second"] == pytest.approx(4 * 275e12, rel=0.01)
    assert 0.1 < performance["utilization"] < 1
    causes = performance["cycles_bound_by"]
    assert sum(causes.values()) == pytest.approx(performance["cycles_per_step"])
    assert min(causes["hbm"], causes["cluster"]) > causes["weight_store"] == 0
    assert sum(memory["by_kind"].values()) == memory["total_bytes"] < memory["hbm_capacity_bytes"]
    # Each chip has a quarter of Adam's two float32 moments.
    assert memory["by_kind"]["optimizer"] == pytest.approx(2 * result["model"]["parameters"], 0.05)
    summary = wafersim(*flags).stdout.replace("wafersim", "")
    assert "wafer" not in summary
    assert "PEs" not in summary


def test_normalizations_do_not_hold_up_a_plain_array(wafersim):
    result = wafersim.result("run", "resnet50", "--arch=systolic")
    assert 0.4 < result["performance"]["utilization"] < 1


@pytest.mark.parametrize(
    ("workload", "settings", "key"),
    [
        ("llama-7b", {"model.transformer.layers": 8, "arch.hbm.bytes": 2**33}, "run.systems"),
        ("resnet50", {"data.batch_size": 8192}, "data.batch_size"),
        ("iris", {"arch.hbm.bytes": 1000, "arch.cluster.most_chips": 1}, "arch.hbm.bytes"),
        ("iris", {"arch.pe.sram_bytes": 16}, "arch.pe.sram_bytes"),
    ],
)
def test_the_advice_fits(wafersim, workload, settings, key):
    flags = ["compile", workload, "--arch=tpu-v3"]
    (finding,) = wafersim.result(*flags, settings=settings, status="does_not_fit")["findings"]
    advice = shlex.split(finding["fix"].partition("it fits with")[2])
    changes = {name: int(value) for name, value in (each.split("=") for each in advice[1::2])}
    assert list(changes) == [key]
    wafersim.result(*flags, settings=settings | changes)


def test_the_fewest_chips_fit_and_one_fewer_do_not(wafersim):
    flags = ["compile", "llama-7b", "--set=model.transformer.layers=4", "--set=arch.hbm.bytes=5e9"]
    fewest = wafersim.result(*flags, "--arch=tpu-v3:fewest")["mapping"]["systems"]
    assert fewest.bit_count() > 1, "doubling would have found it too"
    short = wafersim.result(*flags, f"--arch=tpu-v3:{fewest - 1}", status="does_not_fit")
    assert short["findings"][0]["fix"].endswith(f"--set run.systems={fewest}")


def test_inference_is_first_told_to_drop_its_float32_weights(wafersim):
    flags = ["compile", "llama-7b", "--arch=tpu-v4", "--mode=predict", "--batch=1"]
    (finding,) = wafersim.result(*flags, status="does_not_fit")["findings"]
    assert finding["fix"] == "it fits with --set precision.policy=bfloat16"


def test_shorter_samples_come_before_another_chip(wafersim):
    one_small = {"base": "tpu-v4", "hbm": {"bytes": 2**31}, "cluster": {"most_chips": 1}}
    chip = wafersim.write("chip.yaml", one_small)
    flags = ["compile", "gpt2-small", "--arch", chip, "--set=model.transformer.layers=1"]

    def at(length, status):
        return wafersim.result(*flags, f"--set=data.sequence_length={length}", status=status)

    fix = at(32768, "does_not_fit")["findings"][0]["fix"]
    length = int(fix.removeprefix("it fits with --set data.sequence_length="))
    at(length, "ok")
    at(2 * length, "does_not_fit")


def test_a_cluster_is_limited_by_its_chip(wafersim):
    flags = ["compile", "iris", "--arch=tpu-v2", "--batch=512"]
    assert wafersim.result(*flags, "--set=run.systems=256")["mapping"]["systems"] == 256
    assert "256" in wafersim.refusal(*flags, "--set=run.systems=257")
