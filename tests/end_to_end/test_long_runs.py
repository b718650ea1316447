"""A long run's checkpoints share out its losses, so that they do not grow with its steps."""

import h5py
import numpy as np
import pytest

STEPS, APART = 3000, 500


def train(wafersim, *flags, steps=STEPS):
    layers = [{"type": "dense", "units": 2}]
    model = {"input": {"shape": [2]}, "layers": layers, "loss": "mean_squared_error"}
    run = {"fidelity": "stream", "grid": [2, 2], "save_checkpoints_steps": APART}
    job = wafersim.write("job.yaml", {"model": model, "run": run})
    return wafersim.result("run", job, "--out=out", "--threads=1", "--steps", steps, *flags)


def checkpoint(wafersim, step):
    return wafersim.folder / f"out/checkpoint-{step}.h5"


def losses_in(file):
    with h5py.File(file) as stored:
        return stored["loss"][()]


def test_only_the_last_checkpoint_has_all_losses(wafersim):
    train(wafersim)
    losses = losses_in(wafersim.folder / "out/results.h5")
    assert np.array_equal(losses_in(checkpoint(wafersim, STEPS)), losses)
    for step in range(APART, STEPS, APART):
        assert np.array_equal(losses_in(checkpoint(wafersim, step)), losses[step - APART : step])


def test_compare_knows_the_steps_of_a_checkpoints_losses(wafersim):
    train(wafersim)
    with h5py.File(wafersim.folder / "losses.h5", "w") as file:
        file["loss"] = losses_in(wafersim.folder / "out/results.h5")
    done = wafersim("compare", "losses.h5", checkpoint(wafersim, 1500), "--tolerance=0")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("lost", [[], [500], [1000, 2000]])
def test_a_resumed_run_finds_the_losses_that_are_left(wafersim, lost):
    whole = train(wafersim)
    expected = losses_in(wafersim.folder / "out/results.h5")
    for step in [STEPS, *lost[:1]]:
        checkpoint(wafersim, step).unlink()
    for step in lost[1:]:
        checkpoint(wafersim, step).write_bytes(b"damaged")
    for step in lost:
        expected[step - APART : step] = np.nan

    resumed = train(wafersim, "--resume")
    assert resumed["numerics"]["resumed_from_step"] == STEPS - APART
    assert resumed["numerics"]["weights_sha256"] == whole["numerics"]["weights_sha256"]
    assert np.array_equal(losses_in(wafersim.folder / "out/results.h5"), expected, equal_nan=True)
    assert [each["rule"] for each in resumed["findings"]] == ["losses-missing"] * bool(lost)
