"""The figures of a result, by layer, by stage and over several systems."""

import pytest

STREAMED = {"run.execution": "weight_streaming"}


def timed(wafersim, depth=4, width=256, batch=256, command=None, **settings):
    layers = [{"type": "dense", "units": width, "activation": "relu"}] * depth
    model = {"input": {"shape": [width]}, "layers": layers, "loss": "mean_squared_error"}
    run = {"steps": 2, "timing_only": True, "fidelity": "stream"}
    file = wafersim.write("w.yaml", {"model": model, "data": {"batch_size": batch}, "run": run})
    return (command or wafersim.result)("run", file, settings=settings)


@pytest.mark.parametrize("execution", ["pipeline", "weight_streaming"])
def test_the_causes_add_up_to_the_time(wafersim, execution):
    result = timed(wafersim, **{"run.execution": execution, "run.grid": [32, 32]})
    for part in (result["performance"], *result["layers"], *result.get("stages", [])):
        causes = part["cycles_bound_by"]
        assert sum(causes.values()) == pytest.approx(part["cycles_per_step"])
        assert causes[part["bottleneck"]] == max(causes.values())
    for layer in result["layers"][:-1]:
        assert 0 < layer["utilization"] <= 1
        home = "bytes_on_wafer" if execution == "pipeline" else "bytes_in_store"
        assert layer[home]["weights"] >= 4 * layer["parameters"]


def test_no_stage_beats_the_bound_that_the_lanes_set(wafersim):
    chip = {"arch.fabric.width": 32, "arch.fabric.height": 32}
    result = timed(wafersim, **chip, **{"run.execution": "pipeline", "run.mode": "predict"})
    performance, stages = result["performance"], result["stages"]
    # With float32 sums, a CS-2's PE does two multiply-adds in a cycle.
    assert performance["lane_bound_cycles"] == 4 * 256**3 / (32 * 32 * 2)
    slowest = performance["slowest_stage"]
    assert len(stages) == result["mapping"]["stages"]
    assert slowest["cycles_per_step"] == max(stage["cycles_per_step"] for stage in stages)
    assert performance["lane_bound_cycles"] <= slowest["arithmetic_cycles"]
    assert slowest["arithmetic_cycles"] < slowest["cycles_per_step"]
    assert slowest["cycles_per_step"] <= performance["cycles_per_step"]


def test_more_systems_help_until_something_else_binds(wafersim):
    def performance(systems):
        settings = {**STREAMED, "run.grid": [16, 16], "run.systems": systems}
        slow_store = {"arch.io.store_layer_seconds": 2e-4}
        return timed(wafersim, batch=4096, **settings, **slow_store)["performance"]

    one, two, many = performance(1), performance(2), performance(192)
    assert 1.5 < two["samples_per_second"] / one["samples_per_second"] <= 2
    assert two["peak_flops_per_second"] == 2 * one["peak_flops_per_second"]
    assert two["utilization"] <= one["utilization"] <= 1
    assert one["bottleneck"] != "weight_store"
    assert many["bottleneck"] == "weight_store"
    assert many["samples_per_second"] < 96 * one["samples_per_second"]


def test_a_pipeline_cannot_have_several_systems(wafersim):
    settings = {"run.execution": "pipeline", "run.systems": 2}
    assert "weight_streaming" in timed(wafersim, command=wafersim.refusal, **settings)


def test_mixed_sums_are_the_default_with_streamed_weights_and_use_more_lanes(wafersim):
    def bound(**settings):
        settings = {**STREAMED, "run.grid": [8, 8], **settings}
        return timed(wafersim, **settings)["performance"]["lane_bound_cycles"]

    assert bound() == bound(**{"precision.accumulate": "mixed"})
    assert bound() < bound(**{"precision.accumulate": "float32"})


@pytest.mark.parametrize("execution", ["pipeline", "weight_streaming"])
def test_the_summary_of_a_deep_model_is_short(wafersim, execution):
    settings = {"run.execution": execution, "run.grid": [64, 64]}
    text = timed(wafersim, depth=300, width=16, batch=8, command=wafersim, **settings).stdout
    assert " alike " in text
    assert len(text.splitlines()) <= 50
