"""The jobs that growth.py measures. Each writes the files for a size, and gives its command."""

import io
import json
import struct
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Settings = dict[str, Any]
Command = list[str]


@dataclass(frozen=True)
class Job:
    usual: int
    write: Callable[[int], Settings]
    """Writes what the workload or study of this size needs, and gives it."""
    command: str = "run"
    before: str = ""
    """A command that comes first, and is not measured."""

    def prepare(self, size: int) -> list[Command]:
        Path("job.yaml").write_text(json.dumps(self.write(size)))
        return [_arguments(each) for each in (self.before, self.command) if each]


def _arguments(command: str) -> Command:
    verb, *flags = command.split()
    if verb == "report":
        return [verb, "out"]
    if verb == "compare":
        return [verb, "out", "out"]
    if verb == "convert":
        return [verb, "job.yaml", "-o", "out/converted.yaml"]
    return [verb, "job.yaml", "--out=out", "--jobs=1" if verb == "sweep" else "--threads=1", *flags]


WIDTH = 8
DENSE = {"type": "dense", "units": WIDTH, "activation": "relu"}


def _workload(model: Settings, data: Settings | None = None, **run: Any) -> Settings:
    run = {"steps": 2, "fidelity": "stream", "execution": "weight_streaming", **run}
    return {"model": model, "data": {"batch_size": 8, **(data or {})}, "run": run}


def _stack(*layers: Settings, **keys: Any) -> Settings:
    return {"input": {"shape": [WIDTH]}, "layers": layers, "loss": "mean_squared_error", **keys}


def chain(layers: int) -> Settings:
    return _workload(_stack(*[DENSE] * layers))


def residual(layers: int) -> Settings:
    block = [
        {"type": "conv2d", "filters": WIDTH, "kernel_size": 3, "padding": "same"},
        {"type": "batch_normalization"},
        {"type": "relu", "name": "main"},
        {"type": "add", "inputs": ["main", "input"]},
    ]
    uses = {"block": "residual", "repeat": layers // len(block)}
    return _workload(_stack(uses, blocks={"residual": block}, input={"shape": [8, 8, WIDTH]}))


def transformer(blocks: int) -> Settings:
    sizes = {"family": "gpt2", "layers": blocks, "hidden": 32, "heads": 2, "vocab": 256}
    return _workload({"transformer": sizes}, {"sequence_length": 16})


def keras(layers: int) -> Settings:
    """A functional model with weights, in which every other layer has a policy of its own."""
    import h5py

    def entry(kind: str, number: int, **config: Any) -> Settings:
        history = {"keras_history": [f"l{number - 1}", 0, 0]}
        call = {"args": [{"class_name": "__keras_tensor__", "config": history}], "kwargs": {}}
        config = {"name": f"l{number}", "dtype": ["float32", "mixed_float16"][number % 2], **config}
        calls = [call] if number else []
        return {"class_name": kind, "name": f"l{number}", "config": config, "inbound_nodes": calls}

    entries = [entry("InputLayer", 0, batch_shape=[None, WIDTH])]
    entries += [entry("Dense", number + 1, units=WIDTH) for number in range(layers)]
    ends = {"input_layers": [["l0", 0, 0]], "output_layers": [[f"l{layers}", 0, 0]]}
    weights = io.BytesIO()
    with h5py.File(weights, "w") as file:
        for number in range(layers):
            group = file.create_group(f"layers/dense{f'_{number}' if number else ''}/vars")
            group["0"], group["1"] = [[0.125] * WIDTH] * WIDTH, [0.0] * WIDTH
    with zipfile.ZipFile("model.keras", "w") as archive:
        archive.writestr("metadata.json", json.dumps({"keras_version": "3.0.0"}))
        config = {"class_name": "Functional", "config": {"layers": entries, **ends}}
        archive.writestr("config.json", json.dumps(config))
        archive.writestr("model.weights.h5", weights.getvalue())
    return _workload({"from": "model.keras"})


def onnx(layers: int) -> Settings:
    """Residual blocks of a product, a bias, an activation and a sum."""
    import numpy as np
    from onnx import numpy_helper, parser

    nodes = " ".join(
        f"a{i} = MatMul(x{i}, w{i}) c{i} = Add(a{i}, b{i}) d{i} = Relu(c{i}) "
        f"x{i + 1} = Add(d{i}, x{i})"
        for i in range(layers // 2)
    )
    model = parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> '
        f"graph (float[N, {WIDTH}] x0) => (float[N, {WIDTH}] x{layers // 2}) {{ {nodes} }}"
    )
    for i in range(layers // 2):
        for name, shape in [(f"w{i}", (WIDTH, WIDTH)), (f"b{i}", (WIDTH,))]:
            model.graph.initializer.append(numpy_helper.from_array(np.zeros(shape, "f"), name))
    Path("model.onnx").write_bytes(model.SerializeToString())
    return _workload({"from": "model.onnx"})


def _one_pass(source: Settings, rows: int) -> Settings:
    model = _stack({"type": "dense", "units": 2}, loss="softmax_cross_entropy")
    data = {**source, "batch_size": 100, "shuffle": 1000}
    return _workload(model, data, steps=rows // 100, grid=[4, 4])


def csv(rows: int) -> Settings:
    header = ",".join(f"x{i}" for i in range(WIDTH)) + ",kind\n"
    pair = "".join("0.125," * WIDTH + f"{name}\n" for name in ("this", "that"))
    Path("rows.csv").write_text(header + pair * (rows // 2))
    return _one_pass({"csv": "rows.csv", "label": "kind"}, rows)


def hdf5(rows: int) -> Settings:
    import h5py
    import numpy as np

    with h5py.File("rows.h5", "w") as file:
        file.create_dataset("input", data=np.ones((rows, WIDTH), "f"), compression="gzip")
        file["label"] = np.arange(rows) % 2
    return _one_pass({"hdf5": "rows.h5"}, rows)


def idx(rows: int) -> Settings:
    Path("images").write_bytes(struct.pack(">III", 0x802, rows, WIDTH) + bytes(rows * WIDTH))
    Path("labels").write_bytes(struct.pack(">II", 0x801, rows) + bytes(rows))
    return _one_pass({"idx": {"images": "images", "labels": "labels"}}, rows)


def text(rows: int) -> Settings:
    Path("rows.txt").write_text("0123" * rows + "0")
    sizes = {"family": "gpt2", "layers": 1, "hidden": 8, "heads": 1, "vocab": 64}
    data = {"text": "rows.txt", "sequence_length": 4, "batch_size": 100, "shuffle": 1000}
    return _workload({"transformer": sizes}, data, steps=rows // 100, grid=[4, 4])


def training(steps: int) -> Settings:
    """With ten times as many checkpoints, and a hundred times as many logs, as by default."""
    often: Settings = {"save_checkpoints_steps": 100, "log_step_count_steps": 1}
    return _workload(_stack(DENSE), steps=steps, grid=[4, 4], **often)


def study(points: int) -> Settings:
    """Of a small kernel. No point beats another, which is the most work for the Pareto front."""
    vary = {"arch.clock_hz": {"from": 1e8, "to": 1e8 + (points - 1) * 1e5, "step": 1e5}}
    return {
        "workload": "reduce",
        "set": {"kernel.grid": [2, 1], "kernel.elements": 4, "run.fidelity": "stream"},
        "vary": vary,
        "objectives": {"minimize": ["performance.seconds", "energy.watts"]},
    }


PIPELINE = "run --timing-only --set=run.execution=pipeline"
STREAMED = "run --timing-only"
TPU = "run --timing-only --arch=tpu-v4 --set=run.execution=auto"

JOBS = {
    "layers/chain/check": Job(1000, chain, "check"),
    "layers/chain/pipeline": Job(30, chain, PIPELINE),
    "layers/chain/streamed": Job(100, chain, STREAMED),
    "layers/chain/tpu": Job(100, chain, TPU),
    "layers/chain/values": Job(100, chain),
    "layers/chain/diagnose": Job(100, chain, "diagnose"),
    "layers/chain/reload": Job(100, chain, STREAMED, before="compile"),
    "layers/chain/report": Job(100, chain, "report", before=STREAMED),
    "layers/chain/compare": Job(100, chain, "compare", before="run"),
    "layers/residual/check": Job(1000, residual, "check"),
    "layers/residual/pipeline": Job(20, residual, PIPELINE),
    "layers/residual/streamed": Job(100, residual, STREAMED),
    "layers/residual/tpu": Job(100, residual, TPU),
    "layers/transformer/check": Job(100, transformer, "check"),
    "layers/transformer/pipeline": Job(4, transformer, PIPELINE),
    "layers/transformer/streamed": Job(12, transformer, STREAMED),
    "layers/transformer/tpu": Job(12, transformer, TPU),
    "layers/transformer/values": Job(12, transformer),
    "layers/transformer/diagnose": Job(12, transformer, "diagnose"),
    "layers/keras/check": Job(500, keras, "check --precision=mixed_float16"),
    "layers/keras/convert": Job(500, keras, "convert"),
    "layers/keras/values": Job(100, keras),
    "layers/onnx/check": Job(500, onnx, "check --precision=mixed_float16"),
    "layers/onnx/convert": Job(500, onnx, "convert"),
    "rows/csv/train": Job(100_000, csv),
    "rows/csv/eval": Job(100_000, csv, "run --mode=eval"),
    "rows/csv/predict": Job(100_000, csv, "run --mode=predict"),
    "rows/hdf5/train": Job(200_000, hdf5),
    "rows/hdf5/predict": Job(200_000, hdf5, "run --mode=predict"),
    "rows/idx/train": Job(200_000, idx),
    "rows/text/train": Job(10_000, text),
    "steps/train": Job(10_000, training),
    "steps/resume": Job(10_000, training, "run --resume", before="run"),
    "steps/diagnose": Job(10_000, training, "diagnose"),
    "steps/report": Job(10_000, training, "report", before="run"),
    "steps/timing": Job(10_000, training, STREAMED),
    "points/sweep": Job(100, study, "sweep"),
    "points/again": Job(100, study, "sweep", before="sweep"),
    "points/report": Job(100, study, "report", before="sweep"),
    "points/compare": Job(100, study, "compare", before="sweep"),
}
