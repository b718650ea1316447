"""The files of other programs."""

import io
import json
import math
import struct
import zipfile

import h5py
import numpy as np
from onnx_runs import model_of

from limits.case import extend_with_zeros, foreign, limit, nested


def sequential(layer=("Dense", {"units": 2}), shape=(3,), **more):
    layers = [("InputLayer", {"batch_shape": [None, *shape]}), layer]
    entries = [{"class_name": kind, "config": {"name": kind, **keys}} for kind, keys in layers]
    return json.dumps({"class_name": "Sequential", "config": {"layers": entries}, **more})


@limit("a Keras file: size of the config")
def _(w, size):
    return foreign(w, "model.json", sequential().ljust(size))


@limit("a Keras file: nesting")
def _(w, size):
    return foreign(w, "model.json", sequential(notes="x").replace('"x"', nested(size - 1)))


@limit("a Keras file: keys in a map")
def _(w, size):
    return foreign(w, "model.json", sequential(notes=dict.fromkeys(range(size))))


@limit("a Keras file: size of an archive's weights", says=r"the limit for it is 65\.5 MiB")
def _(w, size):
    packed_bytes = 384 << 10
    weights, packed = io.BytesIO(), io.BytesIO()
    with h5py.File(weights, "w") as file:
        file["layers/dense/vars/0"], file["layers/dense/vars/1"] = np.ones((3, 2)), np.ones(2)
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("metadata.json", '{"keras_version": "3.0.0"}')
        archive.writestr("config.json", sequential())
        archive.writestr(
            "model.weights.h5", weights.getvalue().ljust(size + 4 * packed_bytes, b"\0")
        )
    with zipfile.ZipFile(packed, "a") as archive:
        # The headers of a member take 76 bytes, beside its name twice.
        archive.writestr("pad", bytes(packed_bytes - len(packed.getvalue()) - 76 - 2 * 3))
    return foreign(w, "model.keras", packed.getvalue())


@limit("a Keras file: steps of TimeDistributed")
def _(w, size):
    inner = {"class_name": "GlobalAveragePooling1D", "config": {"name": "inner"}}
    return foreign(w, "model.json", sequential(("TimeDistributed", {"layer": inner}), (size, 2, 2)))


@limit("a Keras file: parts of a split")
def _(w, size):
    x = {"class_name": "__keras_tensor__", "config": {"keras_history": ["x", 0, 0]}}
    layers = [
        {"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [None, size]}},
        {
            "class_name": "Split",
            "config": {"name": "parts", "indices_or_sections": size, "axis": 1},
            "inbound_nodes": [{"args": [x], "kwargs": {}}],
        },
    ]
    ends = {"input_layers": [["x", 0, 0]], "output_layers": [["parts", 0, size - 1]]}
    return foreign(
        w, "model.json", {"class_name": "Functional", "config": {"layers": layers} | ends}
    )


def onnx_model(nodes, width=1, **more):
    return model_of(f"(float[N, {width}] x) => (float[] y) {{ {nodes} }}", **more)


def onnx_run(w, nodes, **more):
    return foreign(w, "model.onnx", onnx_model(nodes, **more).SerializeToString())


def functions(count, body):
    header = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    return " ".join(f"{header} F{i} (a) => (c) {{ {body(i)} }}" for i in range(count))


@limit("an ONNX file: bytes", says="2 GiB")
def _(w, size):
    model = onnx_model("y = Relu(x)").SerializeToString()
    # The rest is the model's doc_string: its tag, its length in five bytes, and zeros.
    length = size - len(model) - 6
    digits = [length >> 7 * place & 127 | 128 * (place < 4) for place in range(5)]
    command = foreign(w, "model.onnx", model + bytes([6 << 3 | 2, *digits]))
    extend_with_zeros(w.folder / "model.onnx", size)
    return command


@limit("an ONNX file: functions and branches within each other")
def _(w, size):
    chain = functions(size, lambda i: f"c = local.F{i + 1}(a)" if i + 1 < size else "c = Relu(a)")
    return onnx_run(w, "y = local.F0(x)", functions=chain)


@limit("an ONNX file: nodes")
def _(w, size):
    nodes = " ".join(f"x{i + 1} = Identity(x{i})" for i in range(size - 2))
    return onnx_run(w, f"x0 = Identity(x) {nodes} y = Relu(x{size - 2})")


@limit("an ONNX file: size of those nodes with their names")
def _(w, size):
    # What a node takes beside its names is the reader's business, so this is only within 1 KiB.
    name = "v" * (size // 2 - (0 if size.is_past else 512))
    model = onnx_model("v = Relu(x) y = Identity(v)")
    model.graph.node[0].name, model.graph.node[1].name = "first", "second"
    model.graph.node[0].output[0] = model.graph.node[1].input[0] = name
    return foreign(w, "model.onnx", model.SerializeToString())


@limit("an ONNX file: axes of a value")
def _(w, size):
    nodes = "c = ConstantOfShape(shape) s = ReduceSum<keepdims=0>(c) y = Add(x, s)"
    return onnx_run(w, nodes, shape=np.ones(size, "i8"))


@limit("an ONNX file: axes of an initializer")
def _(w, size):
    return onnx_run(w, "s = Squeeze(c) y = Add(x, s)", c=(1,) * size)


def ranges(w, *lengths):
    nodes = " ".join(f"r{i} = Range(zero, n{i}, one)" for i in range(len(lengths)))
    nodes += "".join(f" s{i} = Shape(r{i})" for i in range(len(lengths)))
    shapes = ", ".join(f"s{i}" for i in range(len(lengths)))
    nodes += f" c = Concat<axis=0>({shapes}) f = Cast<to=1>(c) y = Add(x, f)"
    ends = {f"n{i}": np.array(length) for i, length in enumerate(lengths)}
    return onnx_run(w, nodes, zero=np.array(0), one=np.array(1), **ends)


@limit("an ONNX file: elements of a computed constant")
def _(w, size):
    return ranges(w, int(size))


@limit("an ONNX file: elements of all computed constants")
def _(w, size):
    # The few elements of the shapes count too.
    return ranges(w, *[size.over(8) - (0 if size.is_past else 8)] * 8)


@limit("an ONNX file: k of TopK")
def _(w, size):
    return onnx_run(w, "y, places = TopK(x, k)", width=512, k=np.array([size]))


GPT2 = {"model_type": "gpt2", "n_layer": 1, "n_embd": 4, "n_head": 1, "n_positions": 4}
GPT2 |= {"vocab_size": 4}


@limit("a Hugging Face model: size of config.json")
def _(w, size):
    return foreign(w, "config.json", json.dumps(GPT2).ljust(size))


@limit("a Hugging Face model: size of a safetensors header or index")
def _(w, size):
    shapes = {"wte.weight": [4, 4], "wpe.weight": [4, 4]}
    layers = {"ln_f": [4], "h.0.ln_1": [4], "h.0.ln_2": [4], "h.0.attn.c_attn": [4, 12]}
    layers |= {"h.0.attn.c_proj": [4, 4], "h.0.mlp.c_fc": [4, 16], "h.0.mlp.c_proj": [16, 4]}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    header, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + 4 * math.prod(shape)
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).ljust(size).encode()
    w.write("model.safetensors", struct.pack("<Q", size) + text + bytes(end))
    return foreign(w, "config.json", GPT2)


def zoo_run(w, train_input=None, **model):
    params = {"model": model, "train_input": {"batch_size": 1, **(train_input or {})}}
    return foreign(w, "params.yaml", params)


@limit("a Model Zoo file: items in a list of sizes")
def _(w, size):
    return zoo_run(w, name="fc_mnist", hidden_sizes=[4] * size)


@limit("a Model Zoo file: convolutions in a U-Net's block")
def _(w, size):
    images = {"image_shape": [8, 8, 1], "num_classes": 2}
    filters = {"encoder_filters": [2, 2], "decoder_filters": [2]}
    return zoo_run(w, images, name="unet", convs_per_block=["1x1_conv"] * size, **filters)


@limit("a SCALE-Sim topology: size")
def _(w, size):
    return foreign(w, "net.csv", "Layer,M,N,K\na,2,2,2".ljust(size, "\n"))


@limit("a SCALE-Sim topology: layers")
def _(w, size):
    return foreign(w, "net.csv", "Layer,M,N,K\n" + "".join(f"l{i},2,2,2\n" for i in range(size)))
