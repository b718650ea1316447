"""In float32 and from the same start, wafersim trains as PyTorch does."""

import math

import h5py
import numpy as np
import pytest
import torch
import torch.nn.functional as F

STEPS, BATCH, BATCHES = 20, 8, 5
WIDTHS = {"hidden": (5, 12), "last": (12, 3)}
TOLERANCE = 1e-4

ACTIVATIONS = {
    "linear": lambda x: x,
    "relu": F.relu,
    "relu6": F.relu6,
    "leaky_relu": lambda x: F.leaky_relu(x, 0.2),
    "elu": F.elu,
    "selu": F.selu,
    "gelu": F.gelu,
    "gelu_approximate": lambda x: F.gelu(x, approximate="tanh"),
    "silu": F.silu,
    "sigmoid": torch.sigmoid,
    "hard_sigmoid": F.hardsigmoid,
    "tanh": torch.tanh,
    "softplus": F.softplus,
    "softsign": F.softsign,
    "softmax": lambda x: F.softmax(x, -1),
}


def log_shares(x):
    return (x / x.sum(-1, keepdim=True)).log()


def of_logits(name):
    return {"type": name, "from_logits": True}


# The workload's loss, the last activation, the labels, and PyTorch's loss of that activation.
SPARSE, CATEGORICAL = "sparse_categorical_crossentropy", "categorical_crossentropy"
BINARY = "binary_crossentropy"
LOSSES = {
    "softmax_cross_entropy": ("softmax_cross_entropy", "linear", "classes", F.cross_entropy),
    "squared": ("mean_squared_error", "linear", "shares", F.mse_loss),
    "absolute": ("mean_absolute_error", "linear", "shares", F.l1_loss),
    "sparse": (SPARSE, "softmax", "classes", lambda y, t: F.nll_loss(y.log(), t)),
    "sparse-clipped": (SPARSE, "softplus", "classes", lambda y, t: F.nll_loss(log_shares(y), t)),
    "sparse-logits": (of_logits(SPARSE), "linear", "classes", F.cross_entropy),
    "categorical": (CATEGORICAL, "softmax", "shares", lambda y, t: F.cross_entropy(y.log(), t)),
    "categorical-clipped": (
        CATEGORICAL,
        "softplus",
        "shares",
        lambda y, t: F.cross_entropy(y.log(), t),
    ),
    "categorical-logits": (of_logits(CATEGORICAL), "linear", "shares", F.cross_entropy),
    "binary": (BINARY, "sigmoid", "shares", F.binary_cross_entropy),
    "binary-clipped": (
        BINARY,
        "hard_sigmoid",
        "shares",
        lambda y, t: F.binary_cross_entropy(y.clamp(1e-7, 1 - 1e-7), t),
    ),
    "binary-logits": (of_logits(BINARY), "linear", "shares", F.binary_cross_entropy_with_logits),
}

# So large that putting it in the wrong place fails the test.
EPSILON = 1e-3


class KerasEpsilon:
    """Keras adds epsilon before Adam's bias correction, which is PyTorch's with a larger one."""

    def step(self):
        self.updates = getattr(self, "updates", 0) + 1
        for group in self.param_groups:
            group["eps"] = EPSILON / math.sqrt(1 - group["betas"][1] ** self.updates)
        super().step()


class KerasAdam(KerasEpsilon, torch.optim.Adam):
    pass


class KerasAdamW(KerasEpsilon, torch.optim.AdamW):
    pass


class KerasRMSprop(torch.optim.RMSprop):
    """Keras adds epsilon under the root. That is PyTorch's with none, on a mean square that starts
    at epsilon and is topped up by what each step's decay takes from it."""

    def __init__(self, weights, **arguments):
        super().__init__(weights, alpha=0.9, eps=0, **arguments)
        for weight in weights:
            self.state[weight] = {
                "step": torch.tensor(0.0),
                "square_avg": torch.full_like(weight, EPSILON),
                "momentum_buffer": torch.zeros_like(weight),
                "grad_avg": torch.zeros_like(weight),
            }

    def step(self):
        for state in self.state.values():
            state["square_avg"] += EPSILON * (1 / 0.9 - 1)
        super().step()


def adaptive(name, convention, **arguments):
    return {"type": name, "convention": convention, "epsilon": EPSILON, **arguments}


# The workload's optimizer, and PyTorch's class with its arguments.
SGD, RMSPROP = torch.optim.SGD, torch.optim.RMSprop
MOMENTUM = {"momentum": 0.9}
NESTEROV = {"momentum": 0.9, "nesterov": True}
CENTERED = {"momentum": 0.5, "centered": True}
OPTIMIZERS = {
    "sgd": ({"type": "sgd"}, SGD, {}),
    "momentum": ({"type": "sgd", **MOMENTUM}, SGD, MOMENTUM),
    "nesterov": ({"type": "sgd", **NESTEROV}, SGD, NESTEROV),
    "adam": (adaptive("adam", "pytorch"), torch.optim.Adam, {"eps": EPSILON}),
    "amsgrad": (
        adaptive("adam", "pytorch", beta_1=0.8, beta_2=0.7, amsgrad=True),
        torch.optim.Adam,
        {"eps": EPSILON, "betas": (0.8, 0.7), "amsgrad": True},
    ),
    "adamw": (
        adaptive("adamw", "pytorch", weight_decay=0.1),
        torch.optim.AdamW,
        {"eps": EPSILON, "weight_decay": 0.1},
    ),
    "rmsprop": (adaptive("rmsprop", "pytorch"), RMSPROP, {"eps": EPSILON, "alpha": 0.9}),
    "centered": (
        adaptive("rmsprop", "pytorch", rho=0.8, **CENTERED),
        RMSPROP,
        {"eps": EPSILON, "alpha": 0.8, **CENTERED},
    ),
    "keras-adam": (adaptive("adam", "keras"), KerasAdam, {}),
    "keras-adamw": (adaptive("adamw", "keras"), KerasAdamW, {"weight_decay": 0.004}),
    "keras-rmsprop": (adaptive("rmsprop", "keras"), KerasRMSprop, {}),
    "keras-centered": (adaptive("rmsprop", "keras", **CENTERED), KerasRMSprop, CENTERED),
}


def write_hdf5(file, datasets):
    with h5py.File(file, "w") as out:
        for name, tensor in datasets.items():
            out[name] = tensor.detach().numpy()


def check_training(
    wafersim, activation="tanh", loss="softmax_cross_entropy", optimizer="sgd", **precision
):
    loss_setting, last_activation, label_kind, torch_loss = LOSSES[loss]
    optimizer_setting, torch_optimizer, arguments = OPTIMIZERS[optimizer]
    activations = {"hidden": activation, "last": last_activation}
    rate = 0.05 if optimizer_setting["type"] == "sgd" else 0.01

    torch.manual_seed(0)
    inputs = 3 * torch.randn(BATCH * BATCHES, WIDTHS["hidden"][0])
    shares = torch.randn(len(inputs), WIDTHS["last"][1]).softmax(-1)
    labels = shares.argmax(-1) if label_kind == "classes" else shares
    weights = {}
    for layer, shape in WIDTHS.items():
        weights[f"{layer}/kernel"] = (torch.randn(shape) / shape[0] ** 0.5).requires_grad_()
        weights[f"{layer}/bias"] = (torch.randn(shape[1]) / 10).requires_grad_()
    write_hdf5(wafersim.folder / "data.h5", {"input": inputs, "label": labels})
    write_hdf5(wafersim.folder / "start.h5", weights)

    layers = [
        {"type": "dense", "name": name, "units": units, "activation": activations[name]}
        for name, (_, units) in WIDTHS.items()
    ]
    workload = {
        "model": {
            "input": {"shape": list(inputs.shape[1:])},
            "layers": layers,
            "loss": loss_setting,
            "weights": "start.h5",
        },
        "data": {"hdf5": "data.h5", "batch_size": BATCH},
        "optimizer": {"learning_rate": rate, **optimizer_setting},
        "precision": {"policy": "float32", **precision},
        "run": {"steps": STEPS, "fidelity": "stream", "on_rule_error": "continue"},
    }
    wafersim.result("run", wafersim.write("workload.yaml", workload), "--out", "out")

    trainer = torch_optimizer(list(weights.values()), lr=rate, **arguments)
    losses = []
    for step in range(STEPS):
        rows = slice(step % BATCHES * BATCH, (step % BATCHES + 1) * BATCH)
        x = inputs[rows]
        for layer, name in activations.items():
            x = ACTIVATIONS[name](x @ weights[f"{layer}/kernel"] + weights[f"{layer}/bias"])
        value = torch_loss(x, labels[rows])
        losses.append(value.item())
        trainer.zero_grad()
        value.backward()
        trainer.step()

    with h5py.File(wafersim.folder / "out" / "results.h5") as results:
        np.testing.assert_allclose(results["loss"], losses, rtol=0, atol=TOLERANCE)
    with h5py.File(wafersim.folder / "out" / f"checkpoint-{STEPS}.h5") as checkpoint:
        for name, weight in weights.items():
            np.testing.assert_allclose(
                checkpoint["weights"][name], weight.detach(), rtol=0, atol=TOLERANCE, err_msg=name
            )


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activation(wafersim, activation):
    check_training(wafersim, activation=activation)


@pytest.mark.parametrize("loss", LOSSES)
def test_loss(wafersim, loss):
    check_training(wafersim, loss=loss)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_optimizer(wafersim, optimizer):
    check_training(wafersim, optimizer=optimizer)


@pytest.mark.parametrize("scale", [1000, "dynamic"])
def test_a_loss_scale_changes_nothing(wafersim, scale):
    check_training(wafersim, optimizer="momentum", loss_scale=scale)
