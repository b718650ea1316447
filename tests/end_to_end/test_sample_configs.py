"""Public configs and topologies, where they lie beside the repository, have their known sizes."""

import csv
import re
from pathlib import Path

import pytest

INPUTS = Path(__file__).resolve().parents[3] / "shared" / "inputs"


def samples():
    if not INPUTS.is_dir():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"{INPUTS} is not there"))]
    with (INPUTS / "SOURCES.csv").open() as table:
        rows = list(csv.DictReader(table))
    kinds = ("hf/", "modelzoo/", "scalesim/")
    return [pytest.param(row, id=row["file"]) for row in rows if row["file"].startswith(kinds)]


@pytest.mark.parametrize("sample", samples())
def test_sizes(wafersim, sample):
    model = wafersim.result("check", INPUTS / sample["file"])["model"]
    assert model["parameters"] == int(sample["expected_parameters"])
    if products := re.search(r"MACs (\d+)", sample["how"]):
        assert model["flops_per_sample"] == 2 * int(products[1])


@pytest.mark.slow
@pytest.mark.parametrize("sample", samples())
def test_the_converted_workload_is_timed_alike(wafersim, sample):
    assert wafersim("convert", INPUTS / sample["file"], "-o", "ours.yaml").returncode == 0
    flags = ["--steps", 2, "--precision", "mixed_float16"]
    results = [
        wafersim.result("run", file, *flags) for file in (INPUTS / sample["file"], "ours.yaml")
    ]
    assert results[0]["performance"] == results[1]["performance"]
