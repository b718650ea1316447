"""Noise has the statistics of Keras's, as the loss of a model that only adds it shows."""

import h5py
import numpy as np
import pytest

SHAPE = (64, 16, 8)


def losses(wafersim, layer, labels, loss):
    with h5py.File(wafersim.folder / "data.h5", "w") as file:
        file.update(input=np.ones(SHAPE), label=labels)
    same = {"type": "dense", "units": 8, "kernel_initializer": "identity"}
    workload = {
        "model": {"input": {"shape": SHAPE[1:]}, "layers": [same, *layer], "loss": loss},
        "data": {"hdf5": "data.h5", "batch_size": SHAPE[0]},
        "optimizer": {"type": "sgd", "learning_rate": 1e-9},
        "run": {"steps": 20, "fidelity": "stream", "grid": [4, 4], "model_dir": "out"},
    }
    wafersim.result("run", wafersim.write("w.yaml", workload))
    with h5py.File(wafersim.folder / "out" / "results.h5") as results:
        return results["loss"][:].mean()


@pytest.mark.parametrize(
    "layer", [{"type": "gaussian_noise", "stddev": 0.5}, {"type": "gaussian_dropout", "rate": 0.2}]
)
def test_gaussian_noise_has_the_moments_of_a_normal_distribution(wafersim, layer):
    ones = np.ones(SHAPE)
    assert losses(wafersim, [layer], ones, "mean_squared_error") == pytest.approx(0.25, rel=0.02)
    distance = losses(wafersim, [layer], ones, "mean_absolute_error")
    assert distance == pytest.approx(0.5 * np.sqrt(2 / np.pi), rel=0.02)


@pytest.mark.parametrize(
    ("layer", "draws"),
    [
        ({"type": "dropout"}, 16),
        ({"type": "dropout", "noise_shape": [None, 1, 1]}, 1),
        ({"type": "spatial_dropout1d"}, 1),
    ],
)
def test_steps_that_share_a_draw_are_dropped_together(wafersim, layer, draws):
    """The mean of n independent draws has 1/n of their variance."""
    layers = [layer | {"rate": 0.2}, {"type": "global_average_pooling1d"}]
    variance = losses(wafersim, layers, np.ones((SHAPE[0], 8)), "mean_squared_error")
    assert variance == pytest.approx(0.25 / draws, rel=0.15)
