"""Rows, and the files that hold them."""

import struct

import h5py

from limits.case import TIMED, extend_with_zeros, limit, timed, workload

ONE_STEP = {"timing_only": False, "steps": 1}
WIDTH = 256


def predicted(w, width=WIDTH, **data):
    return timed(w, [{"type": "relu"}], [width], ONE_STEP, data={"batch_size": 1, **data})


@limit("data: size of a CSV file")
def _(w, size):
    row = (",".join(["0.12345"] * WIDTH) + "\n").encode()
    file = w.write("rows.csv", b"" if size.is_past else row * (size // len(row)))
    extend_with_zeros(file, size)
    return predicted(w, csv=file.name)


@limit("data: columns of a CSV file")
def _(w, size):
    w.write("rows.csv", ",".join(f"c{i}" for i in range(size)) + "\n" + ",".join("1" * size))
    return predicted(w, size, csv="rows.csv")


@limit("data: size of an IDX file")
def _(w, size):
    header = struct.pack(">III", 0x802, (size - 12) // 4, 4)
    extend_with_zeros(w.write("images", header), size)
    return predicted(w, 4, idx={"images": "images"})


@limit("data: size of a text")
def _(w, size):
    extend_with_zeros(w.write("rows.txt", ""), size)
    sizes = {"family": "gpt2", "layers": 1, "hidden": 8, "heads": 1, "vocab": 256}
    data = {"text": "rows.txt", "sequence_length": 4}
    run = TIMED | ONE_STEP | {"mode": "predict"}
    return workload(w, model={"transformer": sizes}, data=data, run=run)


@limit("data: values of an HDF5 dataset")
def _(w, size):
    with h5py.File(w.folder / "rows.h5", "w") as file:
        file.create_dataset("input", (size.over(WIDTH), WIDTH), "f", chunks=(4096, WIDTH))
    return predicted(w, hdf5="rows.h5")


def trained(w, **data):
    return timed(w, model={"loss": "mean_squared_error"}, run=ONE_STEP, data=data)


@limit("data: synthetic rows")
def _(w, size):
    return trained(w, rows=size)


@limit("data: shuffle")
def _(w, size):
    return trained(w, shuffle=size)


@limit("data: batch_size")
def _(w, size):
    return timed(w, data={"batch_size": size})


@limit("data: size of the predictions")
def _(w, size):
    layers = [{"type": "repeat_vector", "n": 1024}]
    data = {"batch_size": 1, "rows": size.over(4 * 1024 * WIDTH)}
    return timed(w, layers, [WIDTH], {"timing_only": False}, data=data)
