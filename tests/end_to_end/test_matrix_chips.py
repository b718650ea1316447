"""Kernels on chips with matrix units, and one workload on several chips."""

import itertools
import json
import re

import pytest

GEMM = {"type": "gemm", "m": 31, "n": 65, "k": 97}
SMALL_ARRAY = {"arch.pe.array_rows": 32, "arch.pe.array_cols": 16}


def workload(wafersim, kernel, **run):
    return wafersim.write("k.yaml", {"kernel": kernel, "run": run}).name


@pytest.mark.parametrize(
    ("dataflow", "cycles"),
    [
        ("ws", 4 * 5 * (64 + 16 + 31 - 2)),
        ("output_stationary", 1 * 5 * (32 + 16 + 97 - 2)),
        ("is", 4 * 2 * (64 + 16 + 65 - 2)),
    ],
)
def test_a_plain_array_takes_its_folds_on_both_engines(wafersim, dataflow, cycles):
    file = workload(wafersim, GEMM, arch="systolic")
    settings = {**SMALL_ARRAY, "arch.pe.dataflow": dataflow}
    for fidelity in ("cycle", "stream"):
        result = wafersim.result("run", file, "--fidelity", fidelity, settings=settings)
        assert result["performance"]["cycles"] == cycles
        assert result["kernel"]["values_checked"] == (fidelity == "cycle")
        assert result["performance"]["utilization"] == pytest.approx(
            31 * 65 * 97 / (32 * 16 * cycles)
        )


@pytest.mark.parametrize("grid", [[1, 1], [2, 1]], ids=str)
@pytest.mark.parametrize(
    "kernel",
    [
        {"type": "allreduce", "elements": 4000},
        {"type": "axpy", "elements": 4000, "count": 3},
        {"type": "gemv", "n": 300, "k": 200, "dtype": "float16"},
        {"type": "gemm", "m": 130, "n": 70, "k": 140},
    ],
    ids=lambda kernel: kernel["type"],
)
def test_kernels_run_on_each_chip_with_checked_values(wafersim, kernel, grid):
    file = workload(wafersim, {**kernel, "grid": grid}, arch=["tpu-v2", "tpu-v4", "ascend-910"])
    for run in wafersim.result("run", file)["runs"]:
        assert run["kernel"]["values_checked"]
        assert run["findings"] == []
        assert 0 <= run["performance"]["utilization"] <= 1


def test_a_float32_product_reaches_the_matrix_units(wafersim):
    file = workload(wafersim, {"type": "gemm", "m": 512, "n": 256, "k": 256}, timing_only=True)
    for run in wafersim.result("run", file, "--arch", "tpu-v2,ascend-910")["runs"]:
        assert run["performance"]["utilization"] > 0.8


def test_each_chip_gives_what_it_gives_alone_in_a_folder_of_its_own(wafersim):
    chips = ["cs2", "tpu-v3", "ascend-910"]
    flags = ["iris", "--steps", 3, "--fidelity", "stream"]
    together = wafersim.result("run", *flags, "--arch", ",".join(chips))
    assert together["format_version"] == 1
    assert [run["arch"] for run in together["runs"]] == chips
    assert together["runs"][1]["precision"] == "mixed_bfloat16"
    for run in together["runs"]:
        alone = wafersim.result("run", *flags, "--arch", run["arch"], "--out", "alone")
        stored = json.loads(
            (wafersim.folder / "out/iris" / run["arch"] / "result.json").read_text()
        )
        for part in ("performance", "memory", "numerics"):
            assert run[part] == alone[part] == stored[part]

    lines = wafersim("run", *flags, "--arch", ", ".join(chips)).stdout.splitlines()
    assert lines[2].split() == chips
    table = rows_by_label(lines[3:])
    assert table["status"] == ["ok"] * 3
    assert table["loss"] == [f"{run['numerics']['final_loss']:.4g}" for run in together["runs"]]


def rows_by_label(lines):
    rows = (re.split(r" {2,}", line.strip()) for line in itertools.takewhile(bool, lines))
    return {label: cells for label, *cells in rows}


def test_each_chip_of_a_list_may_have_its_own_count(wafersim):
    model = {"transformer": {"family": "llama", "layers": 1, "hidden": 64, "heads": 2, "vocab": 99}}
    data = {"sequence_length": 16, "batch_size": 8}
    run = {"steps": 1, "timing_only": True, "fidelity": "stream", "grid": [2, 1]}
    file = wafersim.write("w.yaml", {"model": model, "data": data, "run": run})
    flags = ["run", file, "--arch=tpu-v4,tpu-v4:4,tpu-v3:fewest"]
    runs = wafersim.result(*flags)["runs"]
    assert [run["mapping"]["systems"] for run in runs] == [1, 4, 1]
    assert len({run["files"]["result"] for run in runs}) == 3
    for alone in (["--arch=tpu-v4:4"], ["--arch=tpu-v4", "--set=run.systems=4"]):
        assert wafersim.result("run", file, *alone)["performance"] == runs[1]["performance"]
    speed = runs[1]["performance"]
    assert speed["tokens_per_second"] == pytest.approx(16 * speed["samples_per_second"])

    text = wafersim(*flags).stdout
    table = rows_by_label(text.splitlines()[3:])
    assert table["chips"] == ["1", "4", "1"]
    all_four, one = (float(table[row][1].split()[0]) for row in ("throughput", "of one chip"))
    assert all_four / one in (pytest.approx(4, rel=0.02), pytest.approx(4e-3, rel=0.02))
    for reason in runs[1]["validated"]["outside_because"]:
        assert reason in text.partition("tpu-v4:4 is outside the validated range")[2]


def test_a_chip_that_fails_stops_no_other(wafersim):
    flags = ["reduce", "--arch", "tpu-v3,cs2", "--fidelity", "stream"]
    result = wafersim.result("run", *flags, status="does_not_fit")
    assert [run["status"] for run in result["runs"]] == ["does_not_fit", "ok"]
    (finding,) = result["findings"]
    assert (finding["arch"], finding["rule"]) == ("tpu-v3", "does-not-fit")
    assert "tpu-v3: error [does-not-fit]" in wafersim("compile", *flags).stdout

    file = workload(wafersim, GEMM, arch=["cs2", "systolic"])
    result = wafersim.result("run", file, settings=SMALL_ARRAY, status="bad_input")
    assert [run["status"] for run in result["runs"]] == ["bad_input", "ok"]


def test_each_chip_checks_by_its_own_rules(wafersim):
    flags = ["iris", "--precision", "float32", "--set", "run.arch=cs2,tpu-v3"]
    result = wafersim.result("check", *flags, status="rejected")
    assert [run["status"] for run in result["runs"]] == ["rejected", "ok"]


def test_chips_of_one_name_get_different_folders(wafersim):
    for folder in ("a", "b"):
        wafersim.write(f"{folder}/chip.yaml", {"base": "systolic"})
    wafersim.write("one,chip.yaml", {"base": "systolic"})
    file = workload(wafersim, GEMM)
    wafersim.result("run", file, "--arch", "a/chip.yaml,b/chip.yaml")
    assert sorted(path.name for path in (wafersim.folder / "out/k").iterdir()) == ["chip", "chip-2"]
    assert wafersim.result("run", file, "--arch", "one,chip.yaml")["arch"] == "one,chip"


@pytest.mark.parametrize(
    ("chips", "complaint"),
    [
        ("cs2,tpuv3", "did you mean 'tpu-v3'?"),
        ("cs2,cs3,cs2", "cs2 is listed twice"),
        ("cs2:2,cs2,cs2:2", "cs2:2 is listed twice"),
        ("cs2,", "empty"),
        ("[]", "the list has 0 chips"),
    ],
)
def test_a_faulty_list_is_refused_before_anything_runs(wafersim, chips, complaint):
    assert complaint in wafersim.refusal("run", "iris", "--set", f"run.arch={chips}")
    assert not (wafersim.folder / "out").exists()
