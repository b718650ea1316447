"""Eval and predict, against NumPy."""

import gzip
import struct

import h5py
import numpy as np
import pytest

ROWS = 21  # Two batches of 8, and a short one.


@pytest.fixture
def linear(wafersim):
    """One dense layer whose products are exact in float16: its workload, outputs and labels."""
    random = np.random.default_rng(0)
    inputs = random.integers(0, 2, (ROWS, 6))
    labels = random.integers(0, 3, ROWS)
    kernel, bias = random.integers(-8, 8, (6, 3)) / 4, np.array([1, 2, 3]) / 16
    with h5py.File(wafersim.folder / "data.h5", "w") as file:
        file.update({"input": inputs, "label": labels, "other": [1]})
    with h5py.File(wafersim.folder / "weights.h5", "w") as file:
        file.update({"out/kernel": kernel, "out/bias": bias})
    images = struct.pack(">4B3I", 0, 0, 8, 3, ROWS, 2, 3) + np.uint8(255 * inputs).tobytes()
    wafersim.write("images.gz", gzip.compress(images))
    wafersim.write("labels", struct.pack(">4BI", 0, 0, 8, 1, ROWS) + np.uint8(labels).tobytes())
    workload = {
        "model": {
            "input": {"shape": [6]},
            "layers": [{"type": "dense", "name": "out", "units": 3}],
            "loss": "softmax_cross_entropy",
            "weights": "weights.h5",
        },
        "data": {"hdf5": "data.h5", "batch_size": 8, "shuffle": 100},
        "run": {"model_dir": "out"},
    }
    return wafersim.write("linear.yaml", workload), inputs @ kernel + bias, labels


def stored(wafersim, name, folder="out"):
    with h5py.File(wafersim.folder / folder / "results.h5") as file:
        assert file.attrs["format_version"] == 1
        return file[name][:]


@pytest.mark.parametrize("fidelity", ["cycle", "stream"])
@pytest.mark.parametrize(("steps", "rows"), [(None, ROWS), (2, 16), (7, ROWS)])
def test_predictions_are_in_the_order_of_the_data(wafersim, linear, fidelity, steps, rows):
    workload, outputs, _ = linear
    settings = {"run.mode": "predict", "run.steps": steps, "run.fidelity": fidelity}
    result = wafersim.result("run", workload, settings=settings)
    assert result["performance"]["steps"] == (steps or 3)
    predictions = stored(wafersim, "predictions")
    assert predictions.dtype == np.float32
    np.testing.assert_array_equal(predictions, outputs[:rows])


def test_eval_counts_every_row_once_from_any_source(wafersim, linear):
    workload, outputs, labels = linear
    losses = np.log(np.exp(outputs).sum(axis=1)) - outputs[range(ROWS), labels]
    accuracy = np.mean(outputs.argmax(axis=1) == labels)
    settings = {"run.mode": "eval", "eval_data.idx": {"images": "images.gz", "labels": "labels"}}
    numerics = wafersim.result("run", workload, settings=settings)["numerics"]
    assert [numerics["final_loss"], numerics["eval_loss"]] == pytest.approx([losses.mean()] * 2)
    assert [numerics["accuracy"], numerics["eval_accuracy"]] == pytest.approx([accuracy] * 2)
    means = [batch.mean() for batch in np.split(losses, [8, 16])]
    np.testing.assert_allclose(stored(wafersim, "loss"), means, rtol=1e-6)


def test_predictions_that_are_not_finite_are_stored_with_a_warning(wafersim, linear):
    with h5py.File(wafersim.folder / "weights.h5", "r+") as file:
        file["out/bias"][0] = 1e5
    result = wafersim.result("run", linear[0], "--mode", "predict")
    assert [finding["rule"] for finding in result["findings"]] == ["not-finite"]
    assert np.isinf(stored(wafersim, "predictions")[:, 0]).all()


def test_trained_weights_keep_their_columns_and_class_numbers(wafersim):
    trained = wafersim.result("run", "iris", "--fidelity", "stream")["numerics"]
    lines = (wafersim.workloads / "data/iris.csv").read_text().splitlines()
    backwards = [",".join(reversed(line.split(","))) for line in lines[:1] + lines[101:]]
    wafersim.write("virginica.csv", "\n".join(backwards))
    settings = {"run.mode": "eval", "run.steps": None, "data.csv": "virginica.csv"}

    for source in (["--resume"], ["--set", "model.weights=out/iris/checkpoint-1000.h5"]):
        numerics = wafersim.result("run", "iris", *source, settings=settings)["numerics"]
        assert numerics["weights_sha256"] == trained["weights_sha256"]
        assert numerics["accuracy"] > 0.85
    (warning,) = wafersim.result("run", "iris", settings=settings)["findings"]
    assert warning["rule"] == "untrained-weights"
