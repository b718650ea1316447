"""Workloads with `kernel` in place of `model`."""

import json

import pytest

REDUCE = {"type": "reduce", "grid": [8, 1], "elements": 16}


def workload(wafersim, kernel):
    return wafersim.write("k.yaml", {"kernel": kernel}).name


@pytest.mark.parametrize(
    "kernel",
    [
        {"type": "broadcast", "elements": 16},
        {"type": "reduce", "elements": 16, "algorithm": "two-phase"},
        {"type": "allreduce", "elements": 16, "dtype": "float16"},
        {"type": "axpy", "elements": 16, "count": 3},
        {"type": "gemv", "n": 12, "k": 24},
        {"type": "gemm", "m": 12, "n": 12, "k": 24},
    ],
    ids=lambda kernel: kernel["type"],
)
def test_each_kernel_runs_with_checked_values(wafersim, kernel):
    file = workload(wafersim, {**kernel, "grid": [4, 3]})
    result = wafersim.result("run", file)
    assert result["kernel"]["values_checked"]
    assert result["mapping"]["pes_used"] == 12
    assert 0 <= result["performance"]["utilization"] <= 1
    assert 0 < result["memory"]["peak_bytes_per_pe"] <= result["memory"]["capacity_bytes_per_pe"]
    assert [check["against"] for check in result["engines"]["checks"]] == ["arithmetic", "cycle"]
    stored = json.loads((wafersim.folder / "out/k/result.json").read_text())
    assert stored["performance"] == result["performance"]

    text = wafersim("run", file).stdout
    assert f"{result['performance']['cycles']:,} cycles" in text
    assert kernel["type"] in text


def test_the_result_names_the_algorithm_that_was_chosen(wafersim):
    row = {"kernel.grid": [128, 1], "kernel.elements": 1}
    assert wafersim.result("run", "reduce", settings=row)["kernel"]["algorithm"] == "tree"
    assert "reduce by tree" in wafersim("run", "reduce", settings=row).stdout
    broadcast = workload(wafersim, {**REDUCE, "type": "broadcast"})
    assert "algorithm" not in wafersim.result("run", broadcast)["kernel"]


def test_only_data_wavelets_are_hops(wafersim):
    file = workload(wafersim, {**REDUCE, "algorithm": "chain"})
    assert wafersim.result("run", file)["fabric"]["flit_hops"] == 7 * 16


def test_time_needs_no_values(wafersim):
    file = workload(wafersim, REDUCE)
    checked = wafersim.result("run", file, "--fidelity=cycle")
    timed = wafersim.result("run", file, "--fidelity=cycle", "--timing-only")
    stream = wafersim.result("run", file, "--fidelity=stream")
    assert timed["performance"] == checked["performance"]
    assert (timed["engines"]["time"], stream["engines"]["time"]) == ("cycle", "stream")
    assert not timed["kernel"]["values_checked"]
    assert not stream["kernel"]["values_checked"]


def test_check_and_compile_stop_short_of_a_run(wafersim):
    file = workload(wafersim, REDUCE)
    assert "mapping" not in wafersim.result("check", file)
    compiled = wafersim.result("compile", file)
    assert compiled["mapping"]["pes_used"] == 8
    assert "performance" not in compiled
    assert "route" in wafersim("compile", file, "--dump").stdout


def test_a_vector_beyond_the_sram_does_not_fit(wafersim):
    file = workload(wafersim, {**REDUCE, "elements": 100_000})
    result = wafersim.result("run", file, status="does_not_fit")
    assert result["findings"][0]["rule"] == "does-not-fit"


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("kernel.type=redcue", "reduce"),
        ("kernel.grid=[5000, 1]", "out of range"),
        ("kernel.elements=null", "kernel.elements is missing"),
        ("kernel.count=2", "unknown key 'kernel.count'"),
        ("kernel.algorithm=ring", "two_phase"),
        ("kernel.dtype=int8", "float16"),
        ("data.batch_size=2", "unknown key 'data'"),
        ("run.steps=2", "unknown key 'run.steps'"),
        ("run.arch=mesh", "no PEs"),
        ("model.loss=mean_squared_error", "only one of"),
    ],
)
def test_a_bad_kernel_is_refused(wafersim, flag, expected):
    assert expected in wafersim.refusal("run", workload(wafersim, REDUCE), "--set", flag)
