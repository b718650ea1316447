"""What `compare` and `report` read."""

import json

import h5py
import pytest

from limits.case import extend_with_zeros, limit, nested

RESULT = json.dumps({"format_version": 1, "status": "ok", "notes": "x"})


def compared(file):
    return ["compare", file.name, file.name]


@limit("what compare and report read: size of a result")
def _(w, size):
    file = w.write("result.json", RESULT if size.is_past else RESULT.ljust(size))
    extend_with_zeros(file, size)
    return compared(file)


@limit("what compare and report read: values of a result", is_dear=True)
def _(w, size):
    layers, left = divmod(size - 2, 100)
    figures = json.dumps(dict.fromkeys(range(100), 0))
    notes = ", ".join([figures] * layers + ["0"] * left)
    return compared(w.write("result.json", RESULT.replace('"x"', f"[{notes}]")))


@limit("what compare and report read: bytes of a result's dotted key")
def _(w, size):
    return compared(w.write("result.json", RESULT.replace("notes", "k" * size)))


@limit("what compare and report read: nesting of a result")
def _(w, size):
    w.write("result.json", RESULT.replace('"x"', nested(size - 1)))
    return ["report", "."]


@limit("what compare and report read: columns of a study")
def _(w, size):
    names = ["status", "pareto", *(f"figure{i}" for i in range(size - 2))]
    return compared(w.write("points.csv", ",".join(names) + "\nok,true" + ",1" * (size - 2)))


def zeros(w, name, shape):
    with h5py.File(w.folder / "tensors.h5", "w") as file:
        file.create_dataset(name, shape, "f")
    return compared(w.folder / "tensors.h5")


@limit("what compare and report read: values in one row of a tensor")
def _(w, size):
    return zeros(w, "kernel", (1, size))


@limit("what compare and report read: steps of /loss")
def _(w, size):
    return zeros(w, "loss", (size,))


@limit("what compare and report read: size of a record in an event file", is_dear=True)
def _(w, size):
    tf = pytest.importorskip("tensorflow")
    loss = tf.compat.v1.Event(summary={"value": [{"tag": "loss", "simple_value": 1}]})
    file = w.folder / "events.out.tfevents.0"
    with tf.io.TFRecordWriter(str(file)) as records:
        records.write(bytes(size))
        records.write(loss.SerializeToString())
    return compared(file)
