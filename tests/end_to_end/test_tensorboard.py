"""TensorBoard reads the events that training writes, and `compare` reads the frameworks' own."""

import json

import h5py
import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import SummaryWriter

OFTEN = {"run.fidelity": "stream", "run.log_step_count_steps": 4, "run.save_checkpoints_steps": 10}
LOSSES = [2.0, 1.5, 1.25, 0.75, 0.0]  # Each is exact in 16 bits.


def train(wafersim, steps, *args, out="out", **options):
    args = ("run", "iris", "--steps", steps, "--out", out, *args)
    return wafersim.result(*args, settings=OFTEN, **options)


def curves(folder):
    events = EventAccumulator(str(folder)).Reload()
    tags = events.Tags()["scalars"]
    return {tag: [(point.step, point.value) for point in events.Scalars(tag)] for tag in tags}


def test_tensorboard_reads_the_curves_of_a_run(wafersim):
    result = train(wafersim, 25, "--set", "precision.loss_scale=128")
    with h5py.File(wafersim.folder / "out/results.h5") as file:
        losses = file["loss"][:]
    rate = np.float32(result["performance"]["samples_per_second"])
    steps = range(0, 25, 4)
    assert curves(wafersim.folder / "out") == {
        "loss": [(step, losses[step]) for step in steps],
        "loss_scale": [(step, 128) for step in steps],
        "samples_per_second": [(step, rate) for step in steps],
    }


def test_a_resumed_run_has_the_curves_of_an_unbroken_one(wafersim):
    train(wafersim, 13)
    # As if killed before a checkpoint, with events of steps that will be taken again.
    train(wafersim, 30, "--resume", "--set", "optimizer.learning_rate=0.1")
    for step in (20, 30):
        (wafersim.folder / f"out/checkpoint-{step}.h5").unlink()
    train(wafersim, 19, "--resume")
    train(wafersim, 19, out="unbroken")
    assert curves(wafersim.folder / "out") == curves(wafersim.folder / "unbroken")


def test_a_fresh_run_has_only_its_own_curves(wafersim):
    train(wafersim, 30, "--seed", 1)
    older = curves(wafersim.folder / "out")
    train(wafersim, 5)
    assert [step for step, _ in curves(wafersim.folder / "out")["loss"]] == [0, 4]
    assert curves(wafersim.folder / "out/earlier-1") == older


def test_the_step_that_diverged_is_logged(wafersim):
    flags = ("--set", "optimizer.learning_rate=1e4", "--set", "precision.loss_scale=none")
    train(wafersim, 30, *flags, status="diverged")
    assert not np.isfinite(curves(wafersim.folder / "out")["loss"][-1][1])


def write_tensorflow_1(folder):
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        loss = tf.compat.v1.placeholder(tf.float32, [])
        tf.compat.v1.summary.histogram("loss_histogram", loss)
        tf.compat.v1.summary.scalar("loss", loss)
        merged = tf.compat.v1.summary.merge_all()
        with tf.compat.v1.summary.FileWriter(folder, graph) as writer:
            for step, value in enumerate(LOSSES):
                writer.add_summary(session.run(merged, {loss: value}), step)


def write_tensorflow_2(folder, dtype=None):
    writer = tf.summary.create_file_writer(f"{folder}/train")
    with writer.as_default():
        for step, value in enumerate(LOSSES):
            tf.summary.text("loss_note", "text", step)
            tf.summary.scalar("epoch_loss", 9.0, step)
            if dtype:
                tf.summary.write("batch_loss", tf.constant(value, dtype), step)
            else:
                tf.summary.scalar("batch_loss", value, step)
    writer.close()


def write_pytorch(folder, steps=None, **style):
    with SummaryWriter(folder) as writer:
        for step, value in steps or enumerate(LOSSES):
            writer.add_scalar("Loss/train", value, step, **style)
            writer.add_scalar("Loss/test", 9.0, step, **style)


def against_the_table(wafersim, log):
    rows = [f"{step},{loss}\n" for step, loss in enumerate(LOSSES)]
    wafersim.write("table.csv", "step,loss\n" + "".join(rows))
    done = wafersim("compare", "table.csv", log, "--tolerance", 0, "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("write", "options"),
    [
        (write_tensorflow_1, {}),
        *[(write_tensorflow_2, {"dtype": d}) for d in (None, "float64", "float16", "bfloat16")],
        (write_pytorch, {}),
        (write_pytorch, {"new_style": True}),
        (write_pytorch, {"new_style": True, "double_precision": True}),
    ],
)
def test_compare_reads_what_the_frameworks_write(wafersim, write, options):
    write(str(wafersim.folder / "logs"), **options)
    (file,) = (wafersim.folder / "logs").rglob("*tfevents*")
    for log in ("logs", file):
        assert against_the_table(wafersim, log)["losses"]["common_steps"] == len(LOSSES)


def test_a_restart_voids_the_steps_after_it(wafersim):
    write_pytorch(wafersim.folder / "first", [(0, 2.0), (1, 1.5), (2, 7.0), (3, 7.0), (4, 7.0)])
    write_pytorch(wafersim.folder / "second", [(2, 1.25), (3, 0.75)])
    for time, run in enumerate(("first", "second")):
        (file,) = (wafersim.folder / run).iterdir()
        wafersim.write(f"logs/events.out.tfevents.{time}.host", file.read_bytes())
    answer = against_the_table(wafersim, "logs")
    assert answer["losses"]["common_steps"] == 4
    assert "voids 3" in answer["notes"][0]


def test_events_that_are_cut_off_or_damaged(wafersim):
    file = wafersim.folder / "events"
    with file.open("wb") as out:
        for step, loss in enumerate(LOSSES):
            event = Event(step=step, summary={"value": [{"tag": "loss", "simple_value": loss}]})
            last_start = out.tell()
            RecordWriter(out).write(event.SerializeToString())
    whole = file.read_bytes()
    for rest in (whole[last_start:][:5], whole[last_start:-1], bytes(100)):
        file.write_bytes(whole[:last_start] + rest)
        answer = against_the_table(wafersim, file)
        assert answer["losses"]["common_steps"] == len(LOSSES) - 1
        assert "cut off" in answer["notes"][0]
    file.write_bytes(whole.replace(b"loss", b"lost", 1))
    assert "record 1 of this event file is damaged" in wafersim.refusal("compare", file, file)
