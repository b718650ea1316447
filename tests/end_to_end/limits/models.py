"""YAML files, models and layers."""

import json

from limits.case import DENSE, TIMED, foreign, limit, nested, timed, workload

ZOO = "model: {name: fc_mnist, depth: 1, hidden_size: 4}\ntrain_input: {batch_size: 1}\n"
# Enough that a model at a limit fits.
VAST = {"pe": {"sram_bytes": 1 << 30}, "io": {"store_bytes": 10**18}}


@limit("a YAML file: size")
def _(w, size):
    command = timed(w)
    w.write("job.yaml", (w.folder / "job.yaml").read_text().ljust(size, "\n"))
    return command


# Only a foreign file has keys that are passed over.
@limit("a YAML file: nesting")
def _(w, size):
    return foreign(w, "params.yaml", f"{ZOO}notes: {nested(size - 1)}")


@limit("a YAML file: values")
def _(w, size):
    lists, singles = divmod(size - ZOO.count(":") * 2 - 3, 1000)
    items = [f"&a {json.dumps([0] * 999)}", *["*a"] * (lists - 1), *["0"] * singles]
    return foreign(w, "params.yaml", f"{ZOO}notes: [{', '.join(items)}]")


@limit("a model: layers", is_dear=True)
def _(w, size):
    layers = [DENSE, {**DENSE, "name": "more", "repeat": size - 1}]
    return timed(w, layers, model={"loss": "mean_squared_error"}, run={"steps": 1})


@limit("a model: characters in a layer's name")
def _(w, size):
    return timed(w, [{**DENSE, "name": "x" * size}])


@limit("a model: blocks within blocks")
def _(w, size):
    blocks = {f"b{i}": [{"block": f"b{i + 1}"}] for i in range(1, size)} | {f"b{size}": [DENSE]}
    return timed(w, [{"block": "b1"}], model={"blocks": blocks})


def transformer(w, **sizes):
    sizes = {"family": "llama", "layers": 1, "hidden": 8, "heads": 1, "ffn": 8, "vocab": 8, **sizes}
    data = {"batch_size": 1, "sequence_length": 4}
    return workload(w, model={"transformer": sizes}, data=data, run=TIMED | {"steps": 1})


@limit("a model: transformer.layers")
def _(w, size):
    return transformer(w, layers=size)


@limit("a layer: experts that a token chooses")
def _(w, size):
    return transformer(w, experts=128, experts_per_token=size)


@limit("a model: axes of a sample")
def _(w, size):
    return timed(w, shape=[2] * size)


@limit("a model: elements of a sample")
def _(w, size):
    return timed(w, [{"type": "relu"}], [size.over(1 << 16), 1 << 16], arch=VAST)


@limit("a model: elements of a weight")
def _(w, size):
    return timed(w, [{"type": "dense", "units": 1 << 18}], [size.over(1 << 18)], arch=VAST)


@limit("a model: forward flops and activations of a batch", says="65535")
def _(w, size):
    tokens, width = 1 << 10, 1 << 17
    batch = size.over(2 * tokens * width * (width + 1))
    layers = [{"type": "dense", "units": width}]
    return timed(w, layers, [tokens, width], data={"batch_size": batch}, arch=VAST)


@limit("a model: steps of a learning rate's schedule")
def _(w, size):
    rate = {"type": "cosine_decay", "initial_learning_rate": 0.1, "decay_steps": size}
    model = {"loss": "mean_squared_error"}
    run = {"steps": 2, "timing_only": False}
    return timed(w, model=model, optimizer={"type": "sgd", "learning_rate": rate}, run=run)


@limit("a layer: inputs")
def _(w, size):
    return timed(w, [{"type": "add", "inputs": ["input"] * size}], arch=VAST)


@limit("a layer: units")
def _(w, size):
    return timed(w, [{"type": "dense", "units": size}], arch=VAST)


@limit("a layer: a window's size")
def _(w, size):
    return timed(w, [{"type": "max_pooling1d", "pool_size": size}], [size, 1], arch=VAST)


@limit("a layer: forward flops for one sample")
def _(w, size):
    layers = [{"type": "conv1d", "filters": 1 << 14, "kernel_size": 32, "padding": "same"}]
    return timed(w, layers, [size.over(1 << 34), 1 << 14], arch=VAST)


@limit("a layer: letters in an einsum's equation")
def _(w, size):
    made = "efghij"[: size - 3]
    equation = f"abcd,cd{made}->ab{made}"
    layer = {"type": "einsum_dense", "equation": equation, "output_shape": [2] * (size - 2)}
    return timed(w, [layer], [2, 2, 2])


@limit("a layer: characters of a formula")
def _(w, size):
    return timed(w, [{"type": "formula", "formula": ("a" + " + a" * 249).ljust(size)}])


@limit("a layer: inputs of a formula")
def _(w, size):
    formula = " + ".join("abcdefghijklmnopqrstuvwxyz")
    return timed(w, [{"type": "formula", "formula": formula, "inputs": ["input"] * size}])


@limit("a layer: numbers in a rescaling's list")
def _(w, size):
    return timed(w, [{"type": "rescaling", "scale": list(range(size))}], [size])
