"""Workloads with `traffic` in place of `model`."""

import pytest


@pytest.fixture
def file(wafersim):
    traffic = {"pattern": "uniform", "grid": [4, 4], "rate": 0.2, "cycles": 6000}
    return wafersim.write("t.yaml", {"traffic": traffic, "run": {"arch": "mesh"}}).name


def test_a_light_load_is_all_accepted(wafersim, file):
    result = wafersim.result("run", file)
    fabric, cycles = result["fabric"], result["performance"]["cycles"]
    assert fabric["accepted_rate"] == pytest.approx(0.2, rel=0.05)
    assert cycles >= 8000
    # Uniform traffic on four nodes a side goes 1.25 hops in each dimension.
    assert fabric["flit_hops"] == pytest.approx(16 * 0.2 * cycles * 2.5, rel=0.05)
    assert f"{fabric['mean_packet_latency']:.1f} cycles" in wafersim("run", file).stdout


def test_the_seed_matters_and_threads_do_not(wafersim, file):
    one, two, other = (
        wafersim.result("run", file, flag)["fabric"]
        for flag in ["--threads=1", "--threads=2", "--seed=1"]
    )
    assert one == two != other


def test_without_packets_there_is_no_latency(wafersim, file):
    result = wafersim.result("run", file, "--set=traffic.rate=0")
    assert result["fabric"]["mean_packet_latency"] is None
    assert [finding["rule"] for finding in result["findings"]] == ["no-latency"]


@pytest.mark.parametrize("command", ["check", "compile"])
def test_only_run_simulates(wafersim, file, command):
    assert "fabric" not in wafersim.result(command, file)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"traffic.rate": 1.5}, "out of range"),
        ({"traffic.pattern": "transpose", "traffic.grid": [4, 2]}, "square"),
        ({"traffic.pattern": "hotspot", "traffic.hotspot_node": [4, 0]}, "out of range"),
        ({"traffic.hotspot_share": 0.5}, "unknown key"),
        ({"run.fidelity": "stream"}, "cycle by cycle"),
        ({"run.arch": "cs2"}, "packet routers"),
    ],
)
def test_bad_traffic_is_refused(wafersim, file, settings, expected):
    assert expected in wafersim.refusal("run", file, settings=settings)


def test_a_model_needs_a_wafer(wafersim):
    assert "no PEs" in wafersim.refusal("run", "iris", "--arch=mesh")
