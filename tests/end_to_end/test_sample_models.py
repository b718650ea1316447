"""Public model files, where they lie beside the repository, run as they are."""

import csv
from pathlib import Path

import h5py
import numpy as np
import pytest

INPUTS = Path(__file__).resolve().parents[3] / "shared" / "inputs"
QUICK = ("keras/asl_keypoint_classifier.keras", "keras/keypoint_classifier.hdf5")

pytestmark = pytest.mark.skipif(not INPUTS.is_dir(), reason=f"{INPUTS} is not there")


def samples():
    if not INPUTS.is_dir():
        return [None]
    with (INPUTS / "SOURCES.csv").open() as table:
        return [
            pytest.param(
                row, id=row["file"], marks=[] if row["file"] in QUICK else pytest.mark.slow
            )
            for row in csv.DictReader(table)
        ]


@pytest.mark.parametrize("sample", samples())
def test_each_is_mapped_and_timed_with_no_flags(wafersim, sample):
    result = wafersim.result("run", INPUTS / sample["file"])
    assert result["arch"] == "cs2"
    assert result["model"]["parameters"] == int(sample["expected_parameters"])
    assert result["performance"]["cycles_per_step"] > 0


@pytest.mark.parametrize("form", ["k2.h5", "k3.h5", "k3.keras"])
@pytest.mark.parametrize("name", ["mlp", "cnn", "transformer"])
def test_predictions_are_those_of_keras(wafersim, name, form):
    pair = INPUTS / "keras-pairs" / f"{name}_{form[:2]}_io.h5"
    settings = {"data.hdf5": str(pair), "run.on_rule_error": "continue"}
    flags = ["--precision", "float32", "--fidelity", "stream", "--batch", 8, "--out", "out"]
    wafersim.result("run", pair.with_name(f"{name}_{form}"), *flags, settings=settings)
    with h5py.File(pair) as given, h5py.File(wafersim.folder / "out" / "results.h5") as results:
        expected = given["output"][:]
        tolerance = 1e-4 * np.abs(expected).max()
        np.testing.assert_allclose(results["predictions"], expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    "file",
    [
        "keras/asl_keypoint_classifier.keras",
        "onnx/mnist.onnx",
        "hf/mistral-shrunk/config.json",
        "modelzoo/r1.6.1/fc_mnist_tf_params.yaml",
        "scalesim/sparsity_conv.csv",
    ],
)
def test_a_conversion_gives_the_result_of_its_file(wafersim, file):
    flags = ["--steps", 2, "--batch", 2, "--fidelity", "stream"]
    policy = wafersim.result("convert", INPUTS / file, "-o", "w.yaml", "--fix", *flags)["precision"]
    converted = wafersim.result("run", "w.yaml", "--out", "converted")
    direct = wafersim.result("run", INPUTS / file, *flags, "--precision", policy)
    for part in ("workload", "mode", "model", "mapping", "performance", "memory", "numerics"):
        assert converted.get(part) == direct.get(part)
