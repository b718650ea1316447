"""Counted events, and the energy and area that follow from them."""

import math

import h5py
import pytest

NORTH, SOUTH = 3, 2
STREAMED = {"run.execution": "weight_streaming"}
SMALL_WAFER = {"arch.fabric.width": 16, "arch.fabric.height": 16}


def counts(result):
    """Of the events that happen."""
    events = result["energy"]["by_event"]
    return {name: event["count"] for name, event in events.items() if event["count"]}


def kernel(wafersim, settings=None, **keys):
    return wafersim.result("run", wafersim.write("k.yaml", {"kernel": keys}), settings=settings)


def dense(wafersim, width=32, batch=16, **settings):
    layers = [{"type": "dense", "units": width, "use_bias": False}] * 4
    model = {"input": {"shape": [width]}, "layers": layers, "loss": "mean_squared_error"}
    run = {"steps": 2, "timing_only": True, "fidelity": "stream"}
    file = wafersim.write("w.yaml", {"model": model, "data": {"batch_size": batch}, "run": run})
    return wafersim.result("run", file, settings=settings)


def test_an_axpy_reads_three_operands_and_writes_one(wafersim):
    result = kernel(wafersim, type="axpy", grid=[3, 2], elements=50, count=7)
    terms, turns = 6 * 7 * 50, 6 * 7
    assert counts(result) == {
        "multiply32": terms,
        "add32": terms,
        "sram_byte": 4 * (3 * terms + turns),
    }


def test_a_broadcast_crosses_each_link_of_its_tree_once_and_adds_nothing(wafersim):
    result = kernel(wafersim, type="broadcast", grid=[5, 4], elements=32, dtype="float16")
    assert counts(result) == {"hop": 19 * 16, "sram_byte": (1 + 20) * 64}


def test_a_chain_adds_once_at_each_link(wafersim):
    result = kernel(wafersim, type="reduce", algorithm="chain", grid=[9, 1], elements=10)
    # Each PE reads its vector, and the root writes the sum.
    assert counts(result) == {"hop": 8 * 10, "add32": 8 * 10, "sram_byte": (9 + 1) * 40}


@pytest.mark.parametrize(
    ("dataflow", "factors", "sums"),
    [
        ("ws", 3 * 40 * 32 + 32 * 24, 2 * 4 - 1),
        ("is", 40 * 32 + 5 * 32 * 24, 2 * 4 - 1),
        ("os", 3 * 40 * 32 + 5 * 32 * 24, 1),
    ],
)
def test_an_array_reads_what_flows_through_it_once_for_each_fold(wafersim, dataflow, factors, sums):
    array = {"arch.pe.array_rows": 8, "arch.pe.array_cols": 8, "arch.pe.dataflow": dataflow}
    settings = {"run.arch": "systolic", **array}
    result = kernel(wafersim, settings, type="gemm", m=40, n=24, k=32, dtype="bfloat16")
    assert counts(result) == {
        "matrix16": 40 * 24 * 32,
        "sram_byte": 2 * factors + 4 * sums * 40 * 24,
    }


def test_a_cube_reads_once_what_fits_its_buffers(wafersim):
    result = kernel(wafersim, {"run.arch": "ascend-910"}, type="gemm", m=64, n=32, k=48)
    assert counts(result) == {
        "matrix16": 64 * 32 * 48,
        "sram_byte": 2 * (64 * 48 + 48 * 32) + 4 * 64 * 32,
    }


@pytest.mark.parametrize(
    "settings",
    [
        {**SMALL_WAFER, "run.execution": "pipeline"},
        {**SMALL_WAFER, **STREAMED, "run.systems": 2, "model.weight_sparsity": 0.5},
        {"run.arch": "tpu-v3", "run.systems": 2},
        {"run.arch": "ascend-910"},
    ],
)
def test_both_engines_count_the_same_and_the_parts_make_the_whole(wafersim, settings):
    result = dense(wafersim, **settings, **{"run.fidelity": "cycle"})
    assert counts(result) == counts(dense(wafersim, **settings))
    assert counts(result)["hop"] == result["fabric"]["flit_hops_per_step"]

    energy, performance = result["energy"], result["performance"]
    parts = [*energy["by_event"].values(), *energy["idle"].values()]
    assert sum(part["joules"] for part in parts) == pytest.approx(energy["joules_per_step"])
    shares = [layer["joules_per_sample"] for layer in result["layers"]]
    assert min(shares) > 0
    assert sum(shares) == pytest.approx(energy["joules_per_sample"])
    rate = performance["samples_per_second"]
    assert energy["joules_per_sample"] * rate == pytest.approx(energy["watts"])
    assert (
        energy["idle_watts"] < energy["joules"] / performance["seconds"] <= energy["watts"] * 1.001
    )


def test_the_hosts_bytes_are_those_that_the_cycle_engine_saw_at_the_ports(wafersim):
    settings = {"run.execution": "pipeline", "run.fidelity": "cycle", "run.grid": [8, 8]}
    result = wafersim.result("run", "iris", "--steps=1", settings=settings)
    with h5py.File(wafersim.folder / result["files"]["results"]) as file:
        flits = file["counters/links/flits"][()]
    crossed = flits[-1, :, NORTH].sum() + flits[-2, :, SOUTH].sum()
    assert counts(result)["host_byte"] == 4 * crossed * result["mapping"]["panels"] > 0


def test_an_all_reduce_sends_all_but_a_shard_twice(wafersim):
    assert "cluster_byte" not in counts(dense(wafersim, **{"run.arch": "tpu-v4"}))
    result = dense(wafersim, batch=64, **{"run.arch": "tpu-v4", "run.systems": 8})
    weights = result["model"]["parameters"]
    # Gradients and weights go round in 16 or in 32 bits.
    assert 2 * 7 * 2 * weights <= counts(result)["cluster_byte"] <= 2 * 7 * 4 * weights + 1000


def test_sparse_weights_save_products(wafersim):
    def products(sparsity):
        settings = {**SMALL_WAFER, **STREAMED, "model.weight_sparsity": sparsity}
        return counts(dense(wafersim, width=512, batch=256, **settings))["multiply16"]

    all_terms = (3 * 4 - 1) * 512 * 512 * 256
    assert products(0) == pytest.approx(all_terms, rel=0.1)
    assert products(0.75) == pytest.approx(all_terms / 4, rel=0.2)


def pj_of(event, result):
    part = result["energy"]["by_event"][event]
    return 1e12 * part["joules"] / part["count"]


@pytest.mark.parametrize(
    ("chip", "key", "value"),
    [
        ("cs2", "pe.sram_bytes", 98304),
        ("cs2", "pe.lanes", 8),
        ("cs2", "pe.float32_multipliers", 2),
        ("cs2", "fabric.link_bits", 64),
        ("cs2", "fabric.buffer_flits", 4),
        ("tpu-v4", "pe.array_rows", 256),
        ("ascend-910", "pe.result_buffer_bytes", 2**19),
    ],
)
def test_nothing_in_a_tile_is_free(wafersim, chip, key, value):
    base, larger = (
        kernel(wafersim, {"run.arch": chip, **change}, type="broadcast", grid=[2, 1], elements=8)
        for change in ({}, {f"arch.{key}": value})
    )
    assert larger["area"]["mm2"] > base["area"]["mm2"]
    assert larger["energy"]["idle_watts"] > base["energy"]["idle_watts"]
    for event in ("sram_byte", "hop"):
        assert pj_of(event, larger) > pj_of(event, base)


def test_power_follows_the_clock_the_fabric_and_the_systems(wafersim):
    def run(**settings):
        return dense(wafersim, **STREAMED, **{"arch.energy.system_watts": 0}, **settings)

    def idle(result, cause):
        energy = result["energy"]
        return energy["idle"][cause]["joules"] / energy["joules_per_step"] * energy["watts"]

    base, faster = run(), run(**{"arch.clock_hz": 1.7e9})
    volts = (0.75 + 0.4 * 0.85) / 0.75
    assert idle(faster, "leakage") == pytest.approx(idle(base, "leakage") * volts)
    assert idle(faster, "clock") == pytest.approx(idle(base, "clock") * 2 * volts**2)
    assert pj_of("hop", faster) == pytest.approx(pj_of("hop", base) * volts**2)
    assert pj_of("host_byte", faster) == pytest.approx(pj_of("host_byte", base))

    watts = base["energy"]["idle_watts"]
    half = run(**{"arch.fabric.width": 375})
    assert half["energy"]["idle_watts"] == pytest.approx(watts / 2, rel=0.01)
    assert half["area"]["mm2"] == pytest.approx(base["area"]["mm2"] / 2)
    assert run(**{"run.grid": [8, 8]})["energy"]["idle_watts"] == watts
    assert run(**{"run.systems": 4})["energy"]["idle_watts"] == pytest.approx(4 * watts)


def test_traffic_pays_for_its_own_routers_and_hops(wafersim):
    result = wafersim.result("run", "uniform-traffic", "--set=traffic.cycles=300")
    assert counts(result) == {"hop": result["fabric"]["flit_hops"]}
    assert result["area"]["mm2"] == pytest.approx(64 * result["area"]["tile_mm2"])
    side = math.sqrt(result["area"]["tile_mm2"])
    assert pj_of("hop", result) == pytest.approx(128 * (0.17 + 0.35 * side))


def test_the_summary_and_the_table_give_the_power(wafersim):
    assert "  energy      16.1 kW; " in wafersim("run", "reduce").stdout
    table = wafersim("run", "reduce", "--arch=cs2,cs3").stdout
    assert " power " in table
    assert " 15.1 kW\n" in table


def test_other_costs_leave_a_run_in_its_validated_range(wafersim):
    settings = {"arch.energy.system_watts": 1, "arch.area.fill": 1}
    assert kernel(wafersim, settings, type="axpy", elements=100, count=200)["validated"]["inside"]


# The costs are calibrated on the figures below, so these tests hold the calibration and no more.


@pytest.mark.parametrize("chip", ["cs1", "cs2", "cs3"])
def test_a_wafer_has_its_published_area(wafersim, chip):
    area = wafersim.result("check", "iris", "--arch", chip)["area"]
    assert area["mm2"] == pytest.approx(46_225, abs=1)
    assert sum(area["tile"].values()) == pytest.approx(area["tile_mm2"])


def test_a_loaded_cs2_draws_its_measured_power(wafersim):
    energy = wafersim.result("run", "llama-7b")["energy"]
    assert energy["watts"] == pytest.approx(22_800, rel=0.15)
    assert energy["idle_watts"] == pytest.approx(16_100, rel=0.01)


@pytest.mark.parametrize(
    ("chip", "least", "mean", "most"), [("tpu-v3", 123, 220, 262), ("tpu-v4", 90, 170, 192)]
)
def test_a_tpu_stays_in_its_published_range(wafersim, chip, least, mean, most):
    for workload in ("resnet50", "bert-large"):
        energy = wafersim.result("run", workload, "--arch", chip)["energy"]
        assert least < energy["watts"] < most
        assert energy["watts"] == pytest.approx(mean, rel=0.15)
    flat_out = dense(wafersim, width=8192, batch=16384, **{"run.arch": chip})["energy"]
    assert 0.95 * most < flat_out["watts"] <= most
    assert flat_out["idle_watts"] == pytest.approx(least, rel=0.01)
