"""The simulator against measurements. WAFERSIM_MEASUREMENTS names the folder of their tables."""

import json
import os
from pathlib import Path

import pytest

BESIDE_THE_REPOSITORY = Path(__file__).resolve().parents[3] / "shared" / "measurements"
FOLDER = Path(os.environ.get("WAFERSIM_MEASUREMENTS", BESIDE_THE_REPOSITORY)).resolve()


def find(name):
    table = FOLDER / name
    if not table.exists():
        pytest.skip(f"{table} is absent")
    return table


@pytest.mark.parametrize(
    ("name", "mean", "worst"),
    [
        ("kernels.csv", 0.05, 0.15),
        ("booksim-mesh.csv", 0.02, 0.08),
        ("tpu-ascend-training.csv", 0.15, 0.3),
    ],
)
def test_errors_are_within_bounds(wafersim, name, mean, worst):
    done = wafersim("validate", find(name), "--json", f"--tolerance={mean}")
    assert done.returncode == 0, done.stderr
    assert [row for row in json.loads(done.stdout)["rows"] if abs(row["error"]) > worst] == []


@pytest.mark.parametrize("fidelity", ["cycle", "stream"])
def test_the_systolic_array_is_exact(wafersim, fidelity):
    done = wafersim("validate", find("scalesim-gemm.csv"), "--json", "--fidelity", fidelity)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["summary"]["max_abs_error"] == 0
