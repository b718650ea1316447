"""Sorts the shipped files, and those that the tests left behind, into first inputs for each reader.

Usage: seeds.py TESTS_FOLDER CORPUS_FOLDER
"""

import hashlib
import re
import struct
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[1]
LARGEST_FILE = 1 << 20
LARGEST_SEED = 1 << 16
VALUES_DESCRIBED = 16
NUMBER_TYPES = {"f": "f4", "i": "i8", "u": "u1", "b": "u1", "V": "V2"}
# By suffix: a text goes to the first reader that has one of its marks in it.
MARKS: dict[str, dict[str, tuple[bytes, ...]]] = {
    ".yaml": {
        "model-zoo": (b"runconfig:", b"trainer:", b"train_input:"),
        "chip": (b"\nfabric:", b"\nbase:"),
        "study": (b"vary", b"points"),
        "workload": (b"",),
    },
    ".json": {
        "keras-config": (b'"class_name"',),
        "hugging-face": (b'"model_type"',),
        "report-validation": (b'"max_abs_error"',),
        "study-outcome": (b'"figures"',),
        "slurm-plan": (b'"tasks"',),
        "result": (b'"status"',),
    },
    ".csv": {
        "study-points": (b"status,pareto",),
        "measurements": (b"measured.",),
        "scale-sim": (b"layer",),
        "loss-csv": (b"step",),
        "data-csv": (b"",),
    },
    ".txt": {"data-text": (b"",)},
    ".onnx": {"onnx": (b"",)},
    ".bin": {"program": (b"wafersim compiled program",)},
}

Seeds = Iterator[tuple[str, bytes]]


def line_of(path: str, array: Any) -> bytes:
    """See described_hdf5.h."""
    kind = NUMBER_TYPES.get(array.dtype.kind, "O")
    values = array.flatten().tolist()[: None if kind == "O" else VALUES_DESCRIBED]
    words = [path, kind, ",".join(map(str, array.shape)), *values]
    return b"\t".join(w if isinstance(w, bytes) else str(w).encode() for w in words) + b"\n"


def description_of(source: Any) -> bytes:
    lines = []

    def describe(_name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.shape is not None and item.size < LARGEST_FILE:
            lines.append(line_of(item.name, item[...]))
        for name, value in item.attrs.items():
            lines.append(line_of(f"{item.name}@{name}", np.asarray(value)))

    with h5py.File(source) as file:
        describe("", file)
        file.visititems(describe)
    return b"".join(lines)


def of_hdf5(file: Path) -> Seeds:
    text = description_of(file)
    if b"@model_config" in text:
        yield "keras-hdf5", text
    elif structure := re.search(rb"^/structure\tO\t\t(.*)", text, re.MULTILINE):
        yield "state-dict", structure[1]
    elif b"/input\t" in text:
        yield "data-hdf5", text
    else:
        yield from (
            (reader, text) for reader in ("tensors", "weights", "checkpoint", "report-loss")
        )


def of_keras_archive(file: Path) -> Seeds:
    yield "keras-archive", file.read_bytes()
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_FILE:
            return
        config = archive.read("config.json")
        yield "keras-config", config
        weights = description_of(archive.open("model.weights.h5"))
        yield "keras-weights", b"\0".join([archive.read("metadata.json"), config, weights])


def of_events(data: bytes) -> Seeds:
    yield "event-file", data
    while len(data) > 12:
        (length,) = struct.unpack("<Q", data[:8])
        yield "event-data", data[12 : 12 + length]
        data = data[16 + length :]


def reader_of_text(file: Path, data: bytes) -> str | None:
    for reader, words in MARKS.get(file.suffix, {}).items():
        if any(word in data.lower() for word in words):
            return reader
    return None


def seeds_of(file: Path) -> Seeds:
    data = file.read_bytes()
    if file.suffix in (".h5", ".hdf5"):
        yield from of_hdf5(file)
    elif file.suffix == ".keras":
        yield from of_keras_archive(file)
    elif file.name == "model.safetensors":
        yield "safetensors", file.with_name("config.json").read_bytes() + b"\0" + data
    elif file.name == "plots.json":
        yield "report", file.with_name("result.json").read_bytes() + b"\0" + data
    elif file.name == "study.json":
        yield "study-folder", data + b"\0" + file.with_name("points.csv").read_bytes()
    elif "tfevents" in file.name:
        yield from of_events(data)
    elif reader := reader_of_text(file, data):
        yield reader, data


def of_small_data() -> Seeds:
    """Two rows for small.yaml in the forms that no shipped file has, and Python's readers."""
    labels = struct.pack(">HBBI2B", 0, 0x08, 1, 2, 0, 2)
    images = struct.pack(">HBB2I8f", 0, 0x0D, 2, 2, 4, *range(8))
    yield "data-idx", bytes([len(labels)]) + labels + images
    yield "data-hdf5", b"/input\tf4\t2,4\t0.5\n/label\ti8\t2\t0\t2\n"
    yield "slurm-lists", b"login,rack[0-1]_node[01-03,7]"
    yield "slurm-lists", b"2(x3),1"
    yield "state-dict", b'{"list": [{"array": 1}, {"tensor": 2, "dtype": "bool"}, {"array": 3}]}'


def all_seeds(folders: list[Path]) -> Seeds:
    yield from of_small_data()
    for file in (file for folder in folders for file in folder.rglob("*")):
        if not file.is_file() or file.is_symlink() or file.stat().st_size > LARGEST_FILE:
            continue
        # The tests also leave files that are damaged on purpose.
        with suppress(OSError, KeyError, TypeError, ValueError, zipfile.BadZipFile):
            yield from seeds_of(file)


def main(tests: Path, corpus: Path) -> None:
    for reader, seed in all_seeds([ROOT / "workloads", ROOT / "configs", ROOT / "studies", tests]):
        if len(seed) <= LARGEST_SEED:
            (corpus / reader).mkdir(parents=True, exist_ok=True)
            (corpus / reader / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
