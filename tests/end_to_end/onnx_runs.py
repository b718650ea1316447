"""Runs ONNX files on wafersim and on ONNX Runtime."""

import h5py
import numpy as np
import onnx
import onnxruntime
import yaml

TOLERANCE = 1e-4
EXACTLY = {
    "precision.policy": "float32",
    "run.on_rule_error": "continue",
    "run.fidelity": "stream",
}


def numbered(stem, number):
    return f"{stem}_{number}" if number else stem


def model_of(text, opset=18, functions="", **weights):
    """A graph in ONNX's own text form. Each weight is an array, or a shape to draw one in."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} graph {text} {functions}")
    random = np.random.default_rng(1)
    for name, given in weights.items():
        array = random.uniform(-1, 1, given).astype("f") if isinstance(given, tuple) else given
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def save(wafersim, model):
    return wafersim.write("model.onnx", model.SerializeToString())


def reference(file, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(file, options)
    names = [each.name for each in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))


def reference_row_by_row(file, inputs):
    rows = [reference(file, [x[i : i + 1] for x in inputs]) for i in range(len(inputs[0]))]
    return [np.concatenate(output) for output in zip(*rows, strict=True)]


def predict(wafersim, file, inputs, **settings):
    """Gives the result and each output's predictions."""
    with h5py.File(wafersim.folder / "rows.h5", "w") as rows:
        for number, x in enumerate(inputs):
            rows[numbered("input", number)] = x.astype("i4") if x.dtype == bool else x
    data = {"data.hdf5": "rows.h5", "data.batch_size": len(inputs[0]), "run.steps": 1}
    result = wafersim.result("run", file, "--out", "out", settings=EXACTLY | data | settings)
    with h5py.File(wafersim.folder / "out/results.h5") as results:
        count = sum(name.startswith("predictions") for name in results)
        return result, [results[numbered("predictions", i)][()] for i in range(count)]


def assert_close(outputs, expected, tolerance=TOLERANCE):
    assert len(outputs) == len(expected)
    for actual, wanted in zip(outputs, expected, strict=True):
        wanted = wanted.astype("f").reshape(-1, 1) if wanted.ndim == 1 else wanted.astype("f")
        assert actual.shape == wanted.shape
        np.testing.assert_allclose(actual, wanted, rtol=0, atol=tolerance * np.abs(wanted).max())


def check(wafersim, file, inputs, expected=reference, **settings):
    result, outputs = predict(wafersim, file, inputs, **settings)
    assert_close(outputs, expected(file, inputs))
    return result


def check_converted(wafersim, file, inputs, **settings):
    """What `convert` writes predicts the same bits as the file. Gives its layers."""
    done = wafersim("convert", file, "-o", "converted.yaml", settings=settings)
    assert done.returncode == 0, done.stdout + done.stderr
    direct = predict(wafersim, file, inputs, **settings)[1]
    assert_close(predict(wafersim, "converted.yaml", inputs)[1], direct, tolerance=0)
    return yaml.safe_load((wafersim.folder / "converted.yaml").read_text())["model"]["layers"]


def draw_inputs(model, rows=3, length=5):
    """Whole numbers lie below 4, and an open size other than the batch is `length`."""
    random = np.random.default_rng(2)
    inputs = []
    for given in model.graph.input:
        tensor = given.type.tensor_type
        shape = [rows, *(axis.dim_value or length for axis in tensor.shape.dim[1:])]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        whole = random.integers(0, 2 if dtype.kind == "b" else 4, shape)
        inputs.append((random.normal(size=shape) if dtype.kind == "f" else whole).astype(dtype))
    return inputs
