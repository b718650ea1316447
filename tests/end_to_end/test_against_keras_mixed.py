"""LeNet in mixed precision follows Keras's, as closely as two orders of summation allow.

`pytest -s` prints the distances.
"""

import gzip
from pathlib import Path

import h5py
import keras
import numpy as np
import pytest

PICTURES = Path("/usr/share/datasets/fashion-mnist")
# At a larger rate the spread grows until it would hide the difference between two formats.
STEPS, BATCH, LOSS_SCALE, LEARNING_RATE = 10, 32, 1024, 0.003
# The spread is itself random, and is measured on only three other orders.
MARGIN = 2


def first_rows(name, header_bytes, shape):
    with gzip.open(PICTURES / name) as file:
        file.read(header_bytes)
        return np.frombuffer(file.read(np.prod(shape)), np.uint8).reshape(shape)


def keras_lenet():
    def weighted(kind, name, *sizes, activation="relu", **more):
        start = keras.initializers.HeUniform(seed=sizes[0])
        return kind(
            *sizes,
            name=name,
            activation=activation,
            kernel_initializer=start,
            dtype="mixed_float16",
            **more,
        )

    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((28, 28, 1)),
            weighted(layers.Conv2D, "conv1", 6, 5, padding="same"),
            layers.MaxPooling2D(dtype="mixed_float16"),
            weighted(layers.Conv2D, "conv2", 16, 5),
            layers.MaxPooling2D(dtype="mixed_float16"),
            layers.Flatten(dtype="mixed_float16"),
            weighted(layers.Dense, "hidden1", 120),
            weighted(layers.Dense, "hidden2", 84),
            weighted(layers.Dense, "logits", 10, activation=None),
        ]
    )
    optimizer = keras.optimizers.SGD(LEARNING_RATE)
    model.compile(
        keras.optimizers.LossScaleOptimizer(optimizer, initial_scale=LOSS_SCALE),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        jit_compile=False,
    )
    return model


def reordered(weights, orders):
    """The same network with each hidden layer's channels in another order, and so its sums."""
    result = []
    for kernel, bias, ins, outs in zip(
        weights[::2], weights[1::2], [[0], *orders], [*orders, range(10)], strict=True
    ):
        by_channel = kernel.reshape(-1, len(ins), len(outs))
        result += [by_channel[:, ins][:, :, outs].reshape(kernel.shape), bias[outs]]
    return result


def train_in_keras(model, start, data, seed):
    """Gives the losses and the last weights. The seed chooses the order of every sum."""
    random = np.random.default_rng(seed)
    orders = [random.permutation(len(bias)) for bias in start[1:-1:2]]
    model.set_weights(reordered(start, orders))
    losses = []
    for step in range(STEPS):
        rows = step * BATCH + random.permutation(BATCH)
        model.reset_metrics()
        losses.append(model.train_on_batch(data["input"][rows], data["label"][rows]))
    return np.array(losses), reordered(model.get_weights(), list(map(np.argsort, orders)))


def train_in_wafersim(wafersim, names, settings):
    settings = {
        "model.weights": "start.h5",
        "data": {"hdf5": "data.h5", "batch_size": BATCH},
        "eval_data": None,
        "optimizer": {"type": "sgd", "learning_rate": LEARNING_RATE},
        "precision.loss_scale": LOSS_SCALE,
        "run": {"steps": STEPS, "model_dir": "out", "fidelity": "stream", "grid": [32, 32]},
        **settings,
    }
    wafersim.result("run", "lenet", settings=settings)
    with (
        h5py.File(wafersim.folder / "out/results.h5") as results,
        h5py.File(wafersim.folder / f"out/checkpoint-{STEPS}.h5") as checkpoint,
    ):
        return results["loss"][()], [checkpoint["weights"][name][()] for name in names]


def distance(one, other, start):
    """The largest difference in a loss, and that of the weights as a share of how far they went."""
    ours, theirs, first = (np.concatenate(w, axis=None) for w in (one[1], other[1], start))
    moved = np.linalg.norm(theirs - first)
    return np.array([np.abs(one[0] - other[0]).max(), np.linalg.norm(ours - theirs) / moved])


@pytest.mark.skipif(not PICTURES.exists(), reason="needs the package dataset-fashion-mnist")
def test_lenet_follows_keras_in_mixed_float16(wafersim):
    rows = STEPS * BATCH
    data = {
        "input": first_rows("train-images-idx3-ubyte.gz", 16, (rows, 28, 28, 1)) / np.float32(255),
        "label": first_rows("train-labels-idx1-ubyte.gz", 8, (rows,)),
    }
    model = keras_lenet()
    start = model.get_weights()
    names = ["/".join(weight.path.split("/")[-2:]) for weight in model.weights]
    for name, datasets in [("data.h5", data), ("start.h5", dict(zip(names, start, strict=True)))]:
        with h5py.File(wafersim.folder / name, "w") as file:
            file.update(datasets)

    reference, *others = (train_in_keras(model, start, data, seed) for seed in range(4))
    spread = np.max([distance(other, reference, start) for other in others], axis=0)
    ours = distance(train_in_wafersim(wafersim, names, {}), reference, start)
    # The tolerance must be able to tell one format from another.
    coarser = train_in_wafersim(wafersim, names, {"precision.policy": "mixed_bfloat16"})
    control = distance(coarser, reference, start)
    print(f"losses, weights: spread {spread}, wafersim {ours}, in bfloat16 {control}")
    assert (ours <= MARGIN * spread).all()
    assert (control > MARGIN * spread).any()
