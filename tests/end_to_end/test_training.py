"""The shipped workloads learn, and training that goes wrong says so."""

import h5py
import numpy as np
import pytest

STREAM = ("--fidelity", "stream")


def stored_losses(wafersim):
    with h5py.File(wafersim.folder / "out/iris/results.h5") as file:
        return file["loss"][:]


def test_iris_as_shipped(wafersim):
    result = wafersim.result("run", "iris")
    assert result["findings"] == []
    assert result["numerics"]["accuracy"] >= 0.95
    assert result["numerics"]["classes"] == ["setosa", "versicolor", "virginica"]
    losses = stored_losses(wafersim)
    assert losses.shape == (1000,)
    assert losses[-1] == result["numerics"]["final_loss"]


@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_iris_learns_from_any_seed(wafersim, seed):
    assert wafersim.result("run", "iris", *STREAM, "--seed", seed)["numerics"]["accuracy"] >= 0.95


def test_fashion_mnist(wafersim):
    assert wafersim.result("run", "fashion-mnist")["numerics"]["eval_accuracy"] >= 0.86


def test_a_loss_scale_changes_no_stored_loss_but_saves_small_gradients(wafersim):
    def run(scale):
        settings = {"precision.loss_scale": scale}
        result = wafersim.result("run", "iris", *STREAM, "--steps", 20, settings=settings)
        return result["numerics"], stored_losses(wafersim)

    (plain, plain_losses), (scaled, scaled_losses) = run("none"), run(1024)
    assert (plain["loss_scale"], scaled["loss_scale"]) == (1, 1024)
    assert scaled["underflows"] < plain["underflows"]
    assert scaled_losses[0] == plain_losses[0]
    np.testing.assert_allclose(scaled_losses, plain_losses, rtol=0.02)


def test_a_dynamic_scale_falls_until_the_gradients_fit(wafersim):
    start = {f"arch.numerics.loss_scaling.{key}": 2**30 for key in ("initial", "maximum")}
    early = wafersim.result("run", "iris", *STREAM, "--steps", 3, settings=start)["numerics"]
    assert (early["skipped_steps"], early["loss_scale"]) == (3, 2**27)
    late = wafersim.result("run", "iris", *STREAM, "--steps", 100, settings=start)["numerics"]
    assert 10 < late["skipped_steps"] < 25
    assert late["overflows"] > 0
    assert late["final_loss"] < early["final_loss"]


def test_a_run_that_skips_every_step_has_diverged(wafersim):
    settings = {"precision.loss_scale": 1e12, "run.steps": 5}
    result = wafersim.result("run", "iris", *STREAM, settings=settings, status="diverged")
    assert result["numerics"]["skipped_steps"] == 5
    assert "loss_scale" in result["findings"][0]["fix"]


def test_a_loss_that_is_not_finite_ends_the_run(wafersim):
    settings = {"optimizer.learning_rate": 1e6, "precision.loss_scale": "none"}
    result = wafersim.result("run", "iris", *STREAM, settings=settings, status="diverged")
    (finding,) = result["findings"]
    losses = stored_losses(wafersim)
    assert finding["step"] in (len(losses) - 2, len(losses) - 1)
    assert finding["layer"] in [layer["name"] for layer in result["layers"]]
    assert np.isfinite(losses[:-1]).all()
    assert result["numerics"]["final_loss"] is None
    assert list(wafersim.folder.glob("out/iris/checkpoint-*")) == []
