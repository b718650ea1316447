"""The engines agree with each other, and their timing answers to the hardware."""

import pytest

EXECUTIONS = ["pipeline", "weight_streaming"]


def mlp(width, layers, batch):
    return {
        "model": {
            "input": {"shape": [width]},
            "layers": [{"type": "dense", "units": width, "activation": "relu"}] * layers,
            "loss": "mean_squared_error",
        },
        "data": {"batch_size": batch},
        "run": {"steps": 10, "timing_only": True},
    }


@pytest.mark.parametrize("execution", EXECUTIONS)
def test_five_steps_of_iris_give_the_same_bits_every_way(wafersim, execution):
    def run(*args, steps=5):
        return wafersim.result(
            "run", "iris", "--steps", steps, *args, settings={"run.execution": execution}
        )

    cycle = run("--fidelity", "cycle")
    stream = run("--fidelity", "stream", "--threads", 1)
    others = [run("--fidelity", "stream", "--threads", 2), run()]
    run("--fidelity", "cycle", steps=2)
    others.append(run("--fidelity", "stream", "--resume"))
    assert others[-1]["numerics"].pop("resumed_from_step") == 2

    assert cycle["mapping"]["execution"] == execution
    for result in [stream, *others]:
        assert result["numerics"] == cycle["numerics"]
    assert cycle["engines"] == {
        "time": "cycle",
        "values": "cycle",
        "checks": [{"engine": "values", "against": "cycle", "steps": 5}],
    }
    assert stream["engines"] == {"time": "stream", "values": "values", "checks": []}
    assert stream["performance"]["cycles"] == pytest.approx(cycle["performance"]["cycles"], 0.05)


def test_auto_checks_the_fast_engines_on_a_small_workload_only(wafersim):
    small = wafersim.result("run", "iris", "--steps", 4, settings={"run.grid": [8, 8]})["engines"]
    assert (small["time"], small["values"]) == ("cycle", "values")
    assert [check["engine"] for check in small["checks"]] == ["values", "stream"]
    assert small["checks"][0]["steps"] == 2
    large = wafersim.result("run", wafersim.write("mlp.yaml", mlp(1024, 2, 256)))["engines"]
    assert large == {"time": "stream", "checks": []}


@pytest.mark.parametrize("fidelity", ["auto", "cycle", "stream"])
def test_timing_only_needs_no_data_and_gives_the_same_time(wafersim, fidelity):
    args = ("run", "iris", "--steps", 2, "--fidelity", fidelity)
    timed = wafersim.result(*args, "--timing-only", "--set", "data.csv=absent.csv")
    assert "numerics" not in timed
    assert list(wafersim.folder.glob("out/iris/*.h5")) == []
    assert timed["performance"] == wafersim.result(*args)["performance"]


def test_a_huge_model_is_timed_on_a_whole_wafer_in_little_memory(wafersim):
    result = wafersim.result("run", wafersim.write("mlp.yaml", mlp(12288, 96, 8192)))
    assert result["mapping"]["pes_used"] > 0.8 * 750 * 994
    assert result["model"]["parameters"] == 96 * 12288 * 12289
    assert result["mapping"]["execution"] == "weight_streaming"
    assert 0 < result["performance"]["utilization"] <= 1
    assert result["host"]["peak_rss_bytes"] < 1e9


@pytest.mark.parametrize("fidelity", ["cycle", "stream"])
@pytest.mark.parametrize(
    ("workload", "worse"),
    [
        (mlp(32, 4, 1), {"arch.fabric.hop_latency": 20}),
        (mlp(64, 1, 64), {"arch.pe.lanes": 2}),
        (mlp(32, 1, 64), {"arch.io.bytes_per_second": 1e8}),
    ],
    ids=["hop", "datapath", "port"],
)
def test_worse_hardware_costs_cycles(wafersim, workload, worse, fidelity):
    def cycles(changes):
        settings = {"run.grid": [6, 6], "run.fidelity": fidelity, **changes}
        result = wafersim.result("run", wafersim.write("mlp.yaml", workload), settings=settings)
        return result["performance"]["cycles_per_step"]

    assert cycles(worse) > 1.1 * cycles({})


def test_a_slow_port_is_named_as_the_bottleneck(wafersim):
    settings = {"arch.io.bytes_per_second": 1e6, "run.fidelity": "stream"}
    result = wafersim.result("run", "iris", "--timing-only", settings=settings)
    assert result["performance"]["bottleneck"] == "io"


@pytest.mark.parametrize("execution", EXECUTIONS)
def test_too_little_sram_does_not_fit(wafersim, execution):
    settings = {"arch.pe.sram_bytes": 4800, "run.grid": [2, 2], "run.execution": execution}
    command = ("run", "fashion-mnist", "--timing-only")
    result = wafersim.result(*command, settings=settings, status="does_not_fit")
    (finding,) = result["findings"]
    assert finding["layer"] in [layer["name"] for layer in result["layers"]]
    assert finding["layer"] in finding["message"]
    assert finding["needed_bytes"] > finding["available_bytes"] == 4800
