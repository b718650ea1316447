"""Each result says whether runs like it were measured on silicon, and how far off those are."""

import csv
import json
from collections import defaultdict
from statistics import mean

import pytest
from test_measurements import FOLDER

SMALL_RANGE = {
    "model": "transformer",
    "batch_size": [4, 8],
    "sequence_length": [16, 16],
    "runs": 3,
    "mean_error": 0.125,
    "worst_error": 0.25,
}
SMALL_GPT = {
    "model": {
        "transformer": {"family": "gpt2", "layers": 1, "hidden": 16, "heads": 2, "vocab": 32}
    },
    "data": {"sequence_length": 16, "batch_size": 8},
    "run": {
        "arch": "chip.yaml",
        "steps": 1,
        "timing_only": True,
        "fidelity": "stream",
        "execution": "weight_streaming",
        "grid": [4, 4],
    },
}
AXPY = {"kernel": {"type": "axpy", "dtype": "float32", "elements": 100, "count": 120}}


@pytest.fixture
def small_gpt(wafersim):
    chip = {"base": "cs2", "clock_hz": 1e9, "validated": {"weight_streaming": SMALL_RANGE}}
    wafersim.write("chip.yaml", chip)
    return wafersim.write("gpt.yaml", SMALL_GPT)


def test_a_run_inside_the_range_gives_the_error_there(wafersim, small_gpt):
    assert wafersim.result("run", small_gpt)["validated"] == {
        "inside": True,
        "outside_because": [],
        "runs": 3,
        "mean_error": 0.125,
        "worst_error": 0.25,
    }
    text = wafersim("run", small_gpt).stdout
    assert "validated   yes" in text
    assert "25% at worst" in text


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"data.batch_size": 16}, "batch_size is 16, not 4 to 8"),
        ({"data.sequence_length": 8}, "sequence_length is 8, not 16"),
        ({"run.execution": "pipeline", "run.grid": [16, 16]}, "no pipeline run was measured"),
        ({"model.weight_sparsity": 0.5}, "a sparse transformer"),
        ({"arch.pe.lanes": 2}, "no chip with these parameters"),
        ({"run.arch": "cs1"}, "no chip with these parameters"),
    ],
)
def test_a_run_outside_the_range_says_why(wafersim, small_gpt, settings, reason):
    validated = wafersim.result("run", small_gpt, settings=settings)["validated"]
    assert not validated["inside"]
    (given,) = validated["outside_because"]
    assert reason in given
    assert f"validated   no: {given}" in wafersim("run", small_gpt, settings=settings).stdout


@pytest.mark.parametrize(
    ("changes", "inside"), [({"rules": []}, True), ({"fabric": {"hop_latency": 2}}, False)]
)
def test_a_chip_of_ones_own_is_inside_only_if_it_keeps_the_same_time(wafersim, changes, inside):
    chip = wafersim.write("mine.yaml", {"base": "cs2", **changes})
    result = wafersim.result("run", wafersim.write("axpy.yaml", AXPY), "--arch", chip)
    assert result["validated"]["inside"] == inside


def test_a_misspelt_limit_is_refused(wafersim, small_gpt):
    ranges = {"weight_streaming": {**SMALL_RANGE, "sytems": [1, 1]}}
    wafersim.write("chip.yaml", {"base": "cs2", "validated": ranges})
    assert "systems" in wafersim.refusal("run", small_gpt)


@pytest.mark.parametrize("name", ["kernels.csv", "cerebras-training.csv"])
def test_the_shipped_chips_state_their_present_errors(wafersim, name):
    table = FOLDER / name
    if not table.exists():
        pytest.skip(f"{table} is absent")
    empty = wafersim.write("row.yaml", "name: row")
    errors, stated = defaultdict(list), {}
    for row in csv.DictReader(table.read_text().splitlines()):
        cells = {key: text for key, text in row.items() if "." in key and text}
        (measured,) = [key for key in cells if key.startswith("measured.")]
        flags = [f"--set={key}={text}" for key, text in cells.items() if key != measured]
        result = wafersim.result("run", empty, *flags)
        assert result["validated"]["outside_because"] == [], row
        _, part, figure = measured.split(".")
        kind = (row["run.arch"], row.get("kernel.type") or row["run.execution"])
        errors[kind].append(abs(result[part][figure] / float(cells[measured]) - 1))
        stated[kind] = result["validated"]

    stale = {}
    for kind, found in errors.items():
        now = {"runs": len(found), "mean_error": mean(found), "worst_error": max(found)}
        if {key: stated[kind][key] for key in now} != pytest.approx(now, abs=0.005):
            stale[" ".join(kind)] = {key: round(value, 3) for key, value in now.items()}
    assert not stale, "write these into configs/:\n" + json.dumps(stale, indent=2)
