"""A run that is stopped, however rudely, goes on to the result of one that was not."""

import hashlib
import signal
import time

import h5py
import pytest

# Each of these has state that a checkpoint must keep.
STATEFUL = {
    "model.layers": [
        {"type": "dense", "name": "hidden", "units": 16, "activation": "relu"},
        {"type": "dropout", "rate": 0.1},
        {"type": "dense", "name": "logits", "units": 3},
    ],
    "optimizer": {"type": "adam"},
    "arch.numerics.loss_scaling": {"maximum": 2**24, "steps_per_increase": 3},
    "run.fidelity": "stream",
    "run.save_checkpoints_steps": 10,
}
ENDLESS = 10**8


def train(wafersim, steps, *args, out="out", **options):
    args = ("run", "iris", "--steps", steps, "--out", out, *args)
    return wafersim.result(*args, settings=STATEFUL, **options)


def checkpoint_steps(folder):
    return sorted(int(file.stem.split("-")[1]) for file in folder.glob("checkpoint-*.h5"))


def assert_resumes_exactly(wafersim, steps):
    resumed, unbroken = train(wafersim, steps, "--resume"), train(wafersim, steps, out="unbroken")
    start = resumed["numerics"].pop("resumed_from_step", 0)
    for part in ("numerics", "performance", "layers"):
        assert resumed[part] == unbroken[part]
    for name in ("results.h5", f"checkpoint-{steps}.h5"):
        files = [wafersim.folder / folder / name for folder in ("out", "unbroken")]
        assert files[0].read_bytes() == files[1].read_bytes()
    return start


@pytest.fixture
def running(wafersim):
    """A run that has stored a checkpoint, and would not end by itself."""
    args = ("run", "iris", "--steps", ENDLESS, "--out", "out")
    with wafersim.start(*args, settings=STATEFUL) as process:
        try:
            while not checkpoint_steps(wafersim.folder / "out"):
                assert process.poll() is None, process.communicate()
                time.sleep(0.005)
            yield process
        finally:
            process.kill()


def test_checkpoints_come_at_intervals_and_at_the_end(wafersim):
    result = train(wafersim, 25)
    assert checkpoint_steps(wafersim.folder / "out") == [10, 20, 25]
    with h5py.File(wafersim.folder / result["files"]["checkpoint"]) as file:
        assert (file.attrs["format_version"], file.attrs["step"]) == (1, 25)
        assert file["weights/hidden/kernel"].shape == (4, 16)
        paths = [f"{layer}/{w}" for layer in ("hidden", "logits") for w in ("kernel", "bias")]
        bits = b"".join(file["weights"][path][:].astype("<f4").tobytes() for path in paths)
    assert result["numerics"]["weights_sha256"] == hashlib.sha256(bits).hexdigest()


@pytest.mark.parametrize("first", [0, 13, 40])
def test_resuming_from_nothing_part_way_or_the_end(wafersim, first):
    if first:
        assert train(wafersim, first)["numerics"]["skipped_steps"] > 0
    assert assert_resumes_exactly(wafersim, 40) == first


def test_resuming_past_the_end_trains_no_further(wafersim):
    before = train(wafersim, 20)
    after = train(wafersim, 5, "--resume")
    assert after["numerics"]["weights_sha256"] == before["numerics"]["weights_sha256"]
    assert [finding["rule"] for finding in after["findings"]] == ["already-trained"]


@pytest.mark.parametrize("delay", [0, 0.003, 0.011, 0.05])
def test_a_killed_run_resumes(wafersim, running, delay):
    time.sleep(delay)
    running.kill()
    running.wait()
    last = checkpoint_steps(wafersim.folder / "out")[-1]
    assert assert_resumes_exactly(wafersim, last + 7) == last


@pytest.mark.parametrize("request_to_stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_stores_its_last_step(wafersim, running, request_to_stop):
    running.send_signal(request_to_stop)
    stdout, _ = running.communicate(timeout=60)
    assert running.returncode == 130
    assert "--resume" in stdout
    with h5py.File(wafersim.folder / "out/results.h5") as file:
        done = len(file["loss"])
    assert assert_resumes_exactly(wafersim, done + 7) == done


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_a_cut_off_checkpoint_says_how_to_go_on(wafersim, kept):
    train(wafersim, 20)
    file = wafersim.folder / "out/checkpoint-20.h5"
    whole = file.read_bytes()
    file.write_bytes(whole[: int(kept * len(whole))])
    (finding,) = train(wafersim, 30, "--resume", status="bad_input")["findings"]
    assert "checkpoint-20.h5" in finding["message"]
    assert "remove it to go on from checkpoint-10.h5" in finding["fix"]
    file.unlink()
    assert assert_resumes_exactly(wafersim, 30) == 10


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"run.seed": 1}, "run.seed"),
        ({"data.batch_size": 8}, "data.batch_size"),
        ({"optimizer": "sgd"}, "optimizer.type"),
        ({"model.layers.0.units": 8}, "model.parameters"),
        ({"model.layers.0.name": "other"}, "/weights/other"),
    ],
)
def test_another_workloads_checkpoint_is_refused(wafersim, change, expected):
    train(wafersim, 10)
    args = ("run", "iris", "--out", "out", "--resume")
    assert expected in wafersim.refusal(*args, settings=STATEFUL | change)


@pytest.mark.parametrize(
    ("path", "length"),
    [
        ("/loss_scale", 0),
        ("/loss", 1 << 30),
        ("/counts/nans", 1 << 30),
        ("/names/classes", 1 << 30),
    ],
)
def test_a_dataset_of_an_absurd_length_is_not_read(wafersim, path, length):
    train(wafersim, 10)
    with h5py.File(wafersim.folder / "out/checkpoint-10.h5", "r+") as file:
        dtype = file[path].dtype
        del file[path]
        file.create_dataset(path, (length,), dtype)
    (finding,) = train(wafersim, 20, "--resume", status="bad_input")["findings"]
    assert f"{path} does not fit this run" in finding["message"]


def test_a_fresh_run_sets_an_older_one_aside(wafersim):
    train(wafersim, 30, "--seed", 1)
    folder = wafersim.folder / "out"
    older = {file.name: file.read_bytes() for file in folder.iterdir() if file.suffix != ".bin"}
    assert train(wafersim, 10)["files"]["earlier_run"] == "out/earlier-1"
    assert {file.name: file.read_bytes() for file in (folder / "earlier-1").iterdir()} == older
    assert assert_resumes_exactly(wafersim, 40) == 10
