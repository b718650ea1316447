"""When a model does not fit, the flags that the answer names make it fit."""

import shlex

import pytest

LEAD_IN = "it fits with "
SMALL_WAFER = {"arch.fabric.width": 4, "arch.fabric.height": 4}
STREAMED = {"run.execution": "weight_streaming"}
PIPELINED = {"run.execution": "pipeline"}
NO_STORE = {"arch.io.store_bytes": 0}


def network(wafersim, width=64, batch=16, timing_only=True):
    dense = {"type": "dense", "units": width}
    layers = [dense, {"type": "batch_normalization"}, dense]
    workload = {
        "model": {"input": {"shape": [width]}, "layers": layers, "loss": "mean_squared_error"},
        "data": {"synthetic": True, "batch_size": batch},
        "run": {"steps": 1, "timing_only": timing_only, "fidelity": "stream"},
    }
    return wafersim.write("w.yaml", workload)


def misfit(wafersim, file, settings, command="run"):
    (finding,) = wafersim.result(command, file, settings=settings, status="does_not_fit")[
        "findings"
    ]
    return finding


def follow_advice(wafersim, file, settings):
    """Adds the printed flags to the command, sees it succeed, and gives those flags."""
    refused = wafersim("run", file, settings=settings)
    assert refused.returncode == 1, refused.stdout + refused.stderr
    (line,) = [line for line in refused.stdout.splitlines() if LEAD_IN in line]
    flags = shlex.split(line.partition(LEAD_IN)[2])
    done = wafersim(*refused.args[1:], *flags)
    assert done.returncode == 0, done.stdout + done.stderr
    return [flag for flag in flags if flag != "--set"]


def with_sram_for(wafersim, batch, settings):
    """The settings, with just the SRAM that such a batch needs."""
    starved = {**settings, "arch.pe.sram_bytes": 4200}
    needed = misfit(wafersim, network(wafersim, batch=batch), starved)["needed_bytes"]
    return {**settings, "arch.pe.sram_bytes": needed}


def test_the_other_execution(wafersim):
    advice = follow_advice(wafersim, network(wafersim, width=512), {**SMALL_WAFER, **PIPELINED})
    assert advice == ["run.execution=weight_streaming"]


def test_the_whole_wafer(wafersim):
    settings = {"run.grid": [1, 1], "arch.fabric.width": 32, "arch.fabric.height": 32}
    assert follow_advice(wafersim, network(wafersim, width=512), settings) == ["run.grid=null"]


def test_a_smaller_batch(wafersim):
    """A pipeline holds the whole batch at a normalization."""
    settings = with_sram_for(wafersim, 1024, {**SMALL_WAFER, **PIPELINED, **NO_STORE})
    settings["arch.pe.sram_bytes"] += 1024
    advice = follow_advice(wafersim, network(wafersim, batch=4096), settings)
    assert advice == ["data.batch_size=1024"]


def test_a_larger_wafer(wafersim):
    chip = wafersim.write("chip.yaml", {"base": "cs2", "fabric": {"width": 1, "height": 1}})
    advice = follow_advice(wafersim, network(wafersim, width=512), {"run.arch": str(chip)})
    assert advice == ["run.arch=cs1"]


@pytest.mark.parametrize(("batch", "advice"), [(64, "run.systems=16"), (4096, "data.batch_size=4")])
def test_a_far_smaller_batch_for_each_system(wafersim, batch, advice):
    settings = with_sram_for(wafersim, 1, {**SMALL_WAFER, **STREAMED})
    assert follow_advice(wafersim, network(wafersim, batch=batch), settings) == [advice]


@pytest.mark.parametrize("execution", [STREAMED, PIPELINED, {}])
def test_more_sram(wafersim, execution):
    settings = {**SMALL_WAFER, **execution, "arch.pe.sram_bytes": 4200}
    (advice,) = follow_advice(wafersim, network(wafersim, timing_only=False), settings)
    assert advice.startswith("arch.pe.sram_bytes=")


def test_a_larger_weight_store(wafersim):
    settings = {**SMALL_WAFER, **NO_STORE, "run.systems": 2}
    (advice,) = follow_advice(wafersim, network(wafersim), settings)
    assert advice.startswith("arch.io.store_bytes=")


def test_it_says_so_if_nothing_that_it_tried_fits(wafersim):
    settings = {**SMALL_WAFER, "run.systems": 2, "arch.fabric.colours": 1, "run.grid": [4, 4]}
    fix = misfit(wafersim, network(wafersim, width=512), settings)["fix"]
    assert fix.startswith("none of the changes")


def test_the_tries_leave_the_stored_program_alone(wafersim):
    def stored():
        return {file: file.read_bytes() for file in wafersim.folder.rglob("*") if file.is_file()}

    file = network(wafersim, width=512)
    wafersim.result("compile", file, settings={**SMALL_WAFER, **STREAMED})
    before = stored()
    assert any(file.suffix == ".bin" for file in before)
    assert LEAD_IN in misfit(wafersim, file, {**SMALL_WAFER, **PIPELINED}, "compile")["fix"]
    assert stored() == before
