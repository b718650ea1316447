"""Small workloads with one numerical fault each, and the cure that `diagnose` should find.

The right values come from NumPy in float64, or from arithmetic that fits on a line.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import h5py
import numpy as np

ASCEND = {"run.arch": "ascend-910"}


@dataclass
class Case:
    """A workload, its first fault, and what the run gives once that is cured."""

    layers: list
    data: dict
    rule: str
    layer: str
    cure: dict | None
    right: object = None
    read: Callable | None = None
    weights: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)
    status: str = "ok"
    step: int = 0
    rtol: float = 2e-3
    safe: dict = field(default_factory=lambda: {"precision.policy": "float32"})

    def write(self, wafersim):
        """Writes the files. The data's `input`, `input_1` and so on are the model's inputs."""
        for name, datasets in {"data.h5": self.data, "weights.h5": self.weights}.items():
            with h5py.File(wafersim.folder / name, "w") as file:
                for path, values in datasets.items():
                    file[path] = np.asarray(values, np.float32)
        inputs = [
            {"name": name, "shape": list(np.shape(values)[1:])}
            for name, values in self.data.items()
            if name != "label"
        ]
        model = {"inputs": inputs, "layers": self.layers}
        if self.weights:
            model["weights"] = "weights.h5"
        data = {"hdf5": "data.h5", "batch_size": len(self.data["input"])}
        run = {"on_rule_error": "continue", "fidelity": "stream", "model_dir": "out"}
        return wafersim.write("case.yaml", {"model": model, "data": data, "run": run})


def predictions(wafersim, result):
    with h5py.File(wafersim.folder / result["files"]["results"]) as file:
        return file["predictions"][()]


def final_loss(_, result):
    return result["numerics"]["final_loss"]


def weight(path):
    def read(wafersim, result):
        with h5py.File(wafersim.folder / result["files"]["checkpoint"]) as file:
            return file["weights"][path][()]

    return read


def dense(name, units=1, **arguments):
    return {"type": "dense", "name": name, "units": units, "use_bias": False, **arguments}


def ones(name, units=1):
    return dense(name, units, kernel_initializer="ones")


def training(loss="mean_absolute_error", steps=1, **settings):
    flat = {key.replace("__", "."): value for key, value in settings.items()}
    return {"model.loss": loss, "run.steps": steps, "optimizer": {"type": "sgd"}, **flat}


def normalized(x, epsilon=1e-3):
    x = np.asarray(x, float)
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + epsilon)


def in_float32(*layers):
    return {f"precision.layers.{name}": "float32" for name in layers}


FLOAT16 = {"precision.policy": "float16"}
MIXED = {"precision.policy": "mixed_float16"}
SHARES = [[1 / (1 + math.e), math.e / (1 + math.e), 0]]
MASKED = [
    {"type": "add", "name": "masked", "inputs": ["input", "penalty"]},
    {"type": "softmax", "name": "shares"},
]
SCORES_AND_MASK = {"input": [[1, 2, 3]], "input_1": [[0, 0, 1]]}
ADAM = {"type": "adam", "learning_rate": 1e-3, "epsilon": 1e-8}
LARGE_ROW = np.vstack([np.tile([1.0, 2, 3, 4], (63, 1)), [0, 400, 800, 1200]])
IDENTITY = np.eye(2).reshape(2, 1, 2)

CASES = {
    "adam's epsilon, with a gradient of 0": Case(
        [ones("unit")],
        {"input": [[0]], "label": [[-1]]},
        *("constant-flushed", "unit", MIXED, 1, weight("unit/kernel")),
        settings=training(steps=3, optimizer=ADAM) | FLOAT16,
        status="diverged",
    ),
    "adam's epsilon, with a small gradient": Case(
        [ones("unit")],
        {"input": [[1e-3]], "label": [[-1]]},
        *("constant-flushed", "unit", MIXED, 0.999, weight("unit/kernel")),
        settings=training(optimizer=ADAM) | FLOAT16,
        status="diverged",
        rtol=1e-6,
    ),
    "adam's second moment under the default epsilon": Case(
        [ones("unit")],
        {"input": [[1e-3]], "label": [[-1]]},
        *("gradient-underflow", "unit", MIXED, 0.999, weight("unit/kernel")),
        settings=training(optimizer="adam") | FLOAT16,
        rtol=1e-5,
    ),
    "rmsprop's epsilon": Case(
        [ones("unit")],
        {"input": [[0]], "label": [[-1]]},
        *("constant-flushed", "unit", MIXED, 1, weight("unit/kernel")),
        settings=training(optimizer={"type": "rmsprop", "epsilon": 1e-10}) | FLOAT16,
        status="diverged",
    ),
    "a mask times a kernel of -1e9": Case(
        [dense("penalty", 3, inputs=["input_1"]), *MASKED],
        SCORES_AND_MASK,
        *("constant-overflow", "penalty", {"precision.layers.penalty": "float32"}, SHARES),
        weights={"penalty/kernel": -1e9 * np.eye(3)},
        safe={"precision.policy": "mixed_bfloat16"},
    ),
    "the same in weights that are kept in float16": Case(
        [dense("penalty", 3, inputs=["input_1"]), *MASKED],
        SCORES_AND_MASK,
        *("constant-overflow", "penalty", {"precision.layers.penalty": "float32"}, SHARES),
        weights={"penalty/kernel": -1e9 * np.eye(3)},
        settings=FLOAT16,
    ),
    "a mask rescaled by -1e9": Case(
        [{"type": "rescaling", "name": "penalty", "scale": -1e9, "inputs": ["input_1"]}, *MASKED],
        SCORES_AND_MASK,
        *("constant-overflow", "penalty", {"precision.layers.penalty": "float32"}, SHARES),
    ),
    "a mask rescaled by a list": Case(
        [
            {"type": "rescaling", "name": "penalty", "scale": [-1e9] * 3, "inputs": ["input_1"]},
            *MASKED,
        ],
        SCORES_AND_MASK,
        *("constant-overflow", "penalty", {"precision.layers.penalty": "float32"}, SHARES),
    ),
    "a mask times -1e9 from the data": Case(
        [{"type": "multiply", "name": "penalty", "inputs": ["input_1", "input_2"]}, *MASKED],
        SCORES_AND_MASK | {"input_2": [[-1e9] * 3]},
        *("overflow", "penalty", {"precision.layers.penalty": "float32"}, SHARES),
    ),
    "a row that is masked all over": Case(
        [{"type": "add", "name": "masked", "inputs": ["input", "input_1"]}, MASKED[1]],
        {"input": [[0, 0], [0, 0]], "input_1": [[0, -1e9], [-1e9, -1e9]]},
        "overflow",
        "masked",
        {"precision.layers.masked": "float32", "precision.layers.shares": "float32"},
        [[1, 0], [0.5, 0.5]],
    ),
    "layer norm's epsilon": Case(
        [
            ones("before", 4),
            {"type": "layer_normalization", "name": "norm", "epsilon": 1e-12},
            ones("after", 4),
        ],
        {"input": [[3]]},
        *("constant-flushed", "norm", {"model.layers.1.epsilon": "1e-5"}, [[0] * 4]),
        settings=FLOAT16,
        safe=MIXED,
    ),
    "the same where a larger epsilon would change the answer": Case(
        [{"type": "layer_normalization", "name": "norm", "epsilon": 1e-12}],
        {"input": [[3, 3, 3, 3], [0, 2**-10, 0, 2**-10]]},
        *("constant-flushed", "norm", MIXED, [[0, 0, 0, 0], [-1, 1, -1, 1]]),
        settings=FLOAT16,
    ),
    "an epsilon that is lost two layers before the division": Case(
        [
            {"type": "rescaling", "name": "guard", "scale": 1, "offset": 1e-12},
            {"type": "formula", "name": "root", "formula": "sqrt(a)"},
            {"type": "formula", "name": "ratio", "formula": "a / b", "inputs": ["input", "root"]},
        ],
        {"input": [[0, 4]]},
        *("constant-flushed", "guard", in_float32("guard", "root", "ratio"), [[0, 2]]),
    ),
    "a cube that is lost before its root, beside a branch that is sound": Case(
        [
            {"type": "formula", "name": "cube", "formula": "a * a * a"},
            {"type": "formula", "name": "aside", "formula": "2 * a"},
            {"type": "rescaling", "name": "pool", "scale": 1, "inputs": ["cube"]},
            {"type": "formula", "name": "logarithm", "formula": "log(a)"},
            {"type": "add", "inputs": ["logarithm", "aside"]},
        ],
        {"input": [[2**-10, 1]]},
        *("overflow", "logarithm", in_float32("cube", "pool", "logarithm")),
        right=[[-30 * math.log(2), 2]],
    ),
    "the same where the op that fails is in float32 already": Case(
        [
            {"type": "formula", "name": "cube", "formula": "a * a * a"},
            {"type": "formula", "name": "logarithm", "formula": "log(a)"},
        ],
        {"input": [[2**-10, 1]]},
        *("overflow", "logarithm", in_float32("cube"), [[-30 * math.log(2), 0]]),
        settings=in_float32("logarithm"),
    ),
    "the same where all of the cube is lost": Case(
        [
            {"type": "formula", "name": "cube", "formula": "a * a * a"},
            {"type": "rescaling", "name": "pool", "scale": 1},
            {"type": "formula", "name": "logarithm", "formula": "log(a)"},
        ],
        {"input": [[2**-10]]},
        *("underflow", "cube", in_float32("cube", "pool", "logarithm"), [[-30 * math.log(2)]]),
    ),
    "a momentum that rounds to 1": Case(
        [dense("unit", kernel_initializer="zeros")],
        {"input": [[1]], "label": [[-1000]]},
        *("constant-flushed", "unit", {"precision.policy": "mixed_bfloat16"}),
        right=-0.01 * sum((1 - 0.999**step) / 0.001 for step in range(1, 51)),
        read=weight("unit/kernel"),
        settings=training(steps=50, optimizer__momentum=0.999, precision__policy="bfloat16"),
    ),
    "a moving mean that never forgets": Case(
        [{"type": "batch_normalization", "name": "norm", "momentum": 0.999}],
        {"input": [[1], [3]], "label": [[0], [0]]},
        *("constant-flushed", "norm", {"precision.policy": "mixed_bfloat16"}),
        right=2 * (1 - 0.999**200),
        read=weight("norm/moving_mean"),
        settings=training(steps=200, precision__policy="bfloat16"),
    ),
    "float16 on a chip that has bfloat16": Case(
        [{"type": "activation", "name": "power", "activation": "exponential"}],
        {"input": [[12]]},
        *("overflow", "power", {"precision.policy": "mixed_bfloat16"}, [[math.exp(12)]]),
        settings=FLOAT16 | {"run.arch": "tpu-v3"},
        rtol=2**-8,
    ),
    "batch norm's epsilon": Case(
        [{"type": "batch_normalization", "name": "norm", "epsilon": 1e-9}],
        {"input": [[3], [3]], "label": [[0], [0]]},
        *("constant-flushed", "norm", {"model.layers.0.epsilon": "1e-5"}, 0, final_loss),
        settings=training() | FLOAT16,
        status="diverged",
    ),
    "a variance that overflows in one row of many, which comes out finite": Case(
        [{"type": "layer_normalization", "name": "norm"}],
        {"input": LARGE_ROW},
        *("overflow", "norm", MIXED, normalized(LARGE_ROW)),
        settings=FLOAT16,
    ),
    "a gradient that underflows": Case(
        [dense("first"), dense("second")],
        {"input": [[1]], "label": [[-(2**-14)]]},
        *("gradient-underflow", "second", {"precision.loss_scale": "dynamic"}),
        right=-(2**-26),
        read=weight("first/kernel"),
        weights={"first/kernel": [[0]], "second/kernel": [[2**-13]]},
        settings=training("mean_squared_error", optimizer__learning_rate=1),
        rtol=0,
        safe={"precision.policy": "mixed_bfloat16"},
    ),
    "a gradient that underflows, as the loss does": Case(
        [dense("first"), dense("second")],
        {"input": [[1]], "label": [[-(2**-14)]]},
        *("gradient-underflow", "second", MIXED | {"precision.loss_scale": "32768"}),
        right=-(2**-26),
        read=weight("first/kernel"),
        weights={"first/kernel": [[0]], "second/kernel": [[2**-13]]},
        settings=training("mean_squared_error", optimizer__learning_rate=1) | FLOAT16,
        rtol=0,
    ),
    "a loss scale of 65536": Case(
        [ones("unit")],
        {"input": [[1]], "label": [[-1.5]]},
        *("overflow", "loss", {"precision.loss_scale": "dynamic"}, 0.95, weight("unit/kernel")),
        settings=training(steps=5, precision__loss_scale=65536),
        status="diverged",
        safe={"precision.policy": "mixed_bfloat16"},
    ),
    "a loss scale that a short run has no time to lower": Case(
        [ones("unit")],
        {"input": [[1]], "label": [[-1.5]]},
        *("overflow", "loss", {"precision.loss_scale": "2048"}, 0.95, weight("unit/kernel")),
        settings=training("mean_squared_error", precision__loss_scale=32768) | FLOAT16,
        status="diverged",
    ),
    "updates that stall in bfloat16": Case(
        [ones("unit")],
        {"input": [[1]], "label": [[-1]]},
        *("update-stalled", "unit", {"precision.policy": "mixed_bfloat16"}),
        right=0.9,
        read=weight("unit/kernel"),
        settings=training(steps=1000, optimizer__learning_rate=1e-4, precision__policy="bfloat16"),
        rtol=1e-4,
        safe={"precision.rounding": "stochastic"},
    ),
    "updates that stall in float16, beside a bias that moves": Case(
        [{"type": "dense", "name": "unit", "units": 1, "kernel_initializer": "ones"}],
        {"input": [[1]], "label": [[-1]]},
        *("update-stalled", "unit", MIXED, 0.99, weight("unit/kernel")),
        settings=training(steps=100, optimizer__learning_rate=1e-4) | FLOAT16,
        rtol=1e-4,
    ),
    "a learning rate that rounds to 0": Case(
        [dense("unit", kernel_initializer="zeros")],
        {"input": [[1]], "label": [[-1]]},
        *("constant-flushed", "unit", MIXED, -1e-8, weight("unit/kernel")),
        settings=training(optimizer__learning_rate=1e-8) | FLOAT16,
    ),
    "a weight decay that rounds to 0": Case(
        [ones("unit")],
        {"input": [[1]], "label": [[-1]]},
        *("constant-flushed", "unit", MIXED, 0.99, weight("unit/kernel")),
        settings=training(optimizer__weight_decay=1e-6) | FLOAT16,
    ),
    **{
        f"a sum that stalls in {name}": Case(
            [ones("total")],
            {"input": np.ones((1, 4096))},
            *("sum-stalled", "total", {"precision.accumulate": "float32"}, [[4096]]),
            settings={
                "precision": {"policy": f"mixed_{name}", "accumulate": name},
                "run.grid": [1, 1],
            },
            rtol=0,
            safe={"precision.accumulate": "float32"},
        )
        for name in ("float16", "bfloat16")
    },
    "the logarithm of 1 - p in a crossentropy": Case(
        [ones("probability")],
        {"input": [[1]], "label": [[0]]},
        *("constant-flushed", "loss", MIXED, -math.log(2**-23), final_loss),
        settings={"model.loss": "binary_crossentropy", "run.mode": "eval"} | FLOAT16,
        status="diverged",
    ),
    "large raw inputs": Case(
        [dense("first"), ones("second")],
        {"input": [[1e5]]},
        *("overflow", "first", {"precision.layers.first": "float32"}, [[100]]),
        weights={"first/kernel": [[1e-3]], "second/kernel": [[1]]},
    ),
    "attention scores beyond 65504": Case(
        [
            {"type": "multi_head_attention", "name": "attention", "inputs": ["input", "input"]}
            | {"num_heads": 1, "key_dim": 2, "use_bias": False}
        ],
        {"input": [[[400, 0], [0, 400]]]},
        *("overflow", "attention", {"precision.layers.attention": "float32"}),
        right=[[[400, 0], [0, 400]]],
        weights={f"attention/{part}/kernel": IDENTITY for part in ("query", "key", "value")}
        | {"attention/attention_output/kernel": IDENTITY.reshape(1, 2, 2)},
    ),
    "a mean whose sum overflows": Case(
        [dense("gain", 64, kernel_initializer="ones")],
        {"input": [[50]], "label": np.zeros((1, 64))},
        *("overflow", "loss", MIXED, 2500, final_loss),
        settings={"model.loss": "mean_squared_error", "run.mode": "eval"} | FLOAT16,
        status="diverged",
    ),
    "an exponential": Case(
        [{"type": "activation", "name": "power", "activation": "exponential"}],
        {"input": [[12]]},
        *("overflow", "power", {"precision.layers.power": "float32"}, [[math.exp(12)]]),
    ),
    "an overflow late in a long prediction": Case(
        [ones("first", 2), ones("second")],
        {"input": [[1]] * 2500 + [[40000]] + [[1]] * 99},
        *("overflow", "second", {"precision.layers.second": "float32"}),
        right=[[2]] * 2500 + [[80000]] + [[2]] * 99,
        settings={"data.batch_size": 1},
        step=2500,
    ),
    "a layer whose name needs quotes": Case(
        [ones("it's =$1")],
        {"input": [[40000, 40000]]},
        *("overflow", "it's =$1", {"precision.layers": '{"it\'s =$1":"float32"}'}, [[80000]]),
    ),
    "an exponential that saturates": Case(
        [{"type": "activation", "name": "power", "activation": "exponential"}],
        {"input": [[12, 11]]},
        *("silent-saturation", "power", {"precision.layers.power": "float32"}),
        right=np.exp([[12, 11]]),
        settings=ASCEND,
    ),
    "a gradient that saturates": Case(
        [ones("unit")],
        {"input": [[100]], "label": [[0]]},
        *("silent-saturation", "unit", {"precision.loss_scale": "64"}, 0.9, weight("unit/kernel")),
        settings=training(precision__loss_scale=1024, optimizer__learning_rate=1e-3) | ASCEND,
        status="diverged",
        safe={"precision.loss_scale": "none"},
    ),
    "a gradient that saturates with no status flag": Case(
        [ones("unit")],
        {"input": [[100]], "label": [[0]]},
        *("silent-saturation", "unit", {"precision.loss_scale": "64"}, 0.9, weight("unit/kernel")),
        settings=training(precision__loss_scale=1024, optimizer__learning_rate=1e-3)
        | ASCEND
        | {"arch.numerics.status_flag": False},
        safe={"precision.loss_scale": "none"},
    ),
    "a NaN in the data that the Ascend reads as 0": Case(
        [ones("first"), ones("second")],
        {"input": [[1, math.nan]]},
        *("silent-saturation", "first", None),
        settings={"run.arch": "ascend-910"},
    ),
    "the root of a negative variance": Case(
        [{"type": "batch_normalization", "name": "norm", "scale": False, "center": False}],
        {"input": [[1]]},
        *("invalid", "norm", None),
        weights={"norm/moving_mean": [0], "norm/moving_variance": [-1]},
    ),
}
