"""What a workload leaves unsaid is as in Keras, and a file keeps what its version of Keras does."""

import h5py
import keras
import numpy as np
import pytest
from keras.src.utils.naming import to_snake_case
from test_keras import IN_FLOAT32, ROWS, both_versions, saved, write_data

IMAGE, TOKENS = (6, 6, 32), (6, 32)
CONVOLUTION = {"filters": 16, "kernel_size": 3}
# The shape of a sample, and the arguments that have no default.
LAYERS = {
    "Dense": (TOKENS, {"units": 24}),
    "EinsumDense": (TOKENS, {"equation": "abc,cde->abde", "output_shape": [6, 8, 16]}),
    "Embedding": ((6,), {"input_dim": 40, "output_dim": 16}),
    "Conv2D": (IMAGE, CONVOLUTION),
    "Conv2DTranspose": (IMAGE, CONVOLUTION),
    "SeparableConv2D": (IMAGE, CONVOLUTION),
    "DepthwiseConv2D": (IMAGE, {"kernel_size": 3}),
    "MultiHeadAttention": (TOKENS, {"num_heads": 4, "key_dim": 8}),
    **dict.fromkeys(["ReLU", "LeakyReLU", "PReLU", "ELU", "Softmax"], (TOKENS, {})),
    "AveragePooling2D": (IMAGE, {"pool_size": 3}),
    **dict.fromkeys(["MaxPooling2D", "GlobalMaxPooling2D"], (IMAGE, {})),
    **dict.fromkeys(["UpSampling2D", "ZeroPadding2D"], (IMAGE, {})),
    **{f"{kind}Normalization": (IMAGE, {}) for kind in ["Batch", "Layer", "Group", "RMS", "Unit"]},
}
STANDING_STILL = {"optimizer": {"type": "sgd", "learning_rate": 0}}


def trained(wafersim, workload, steps=1, **settings):
    """The losses, and the last weights by their paths."""
    wafersim.result("run", workload, "--steps", steps, settings=IN_FLOAT32 | settings)
    with h5py.File(wafersim.folder / f"out/checkpoint-{steps}.h5") as file:
        paths = []
        file["weights"].visit(paths.append)
        weights = {path: file["weights"][path] for path in paths}
        arrays = {path: x[()] for path, x in weights.items() if isinstance(x, h5py.Dataset)}
    with h5py.File(wafersim.folder / "out/results.h5") as results:
        return results["loss"][()], arrays


def assert_drawn_alike(ours, theirs):
    assert ours.shape == theirs.shape
    assert ours.std() == pytest.approx(theirs.std(), rel=0.15)
    assert np.abs(ours).max() == pytest.approx(np.abs(theirs).max(), rel=0.1)


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_starts_and_computes_as_in_keras(wafersim, name):
    keras.utils.set_random_seed(1)
    (shape, arguments), rng = LAYERS[name], np.random.default_rng(1)
    layer = getattr(keras.layers, name)(**arguments, name="it")
    # So small that an epsilon shows.
    x = rng.normal(0, 0.003 if "Normalization" in name else 1, (ROWS, *shape)).astype("f")
    x = rng.integers(0, 40, x.shape, "i4") if name == "Embedding" else x
    inputs = [x, x] if name == "MultiHeadAttention" else [x]
    labels = rng.normal(0, 0.1, layer(*inputs).shape).astype("f")
    write_data(wafersim, [x], [labels])

    # The last layer changes nothing, and gives each model a weight to train.
    layers = [
        {"type": to_snake_case(name), "name": "it", **arguments},
        {"type": "prelu", "alpha_initializer": "ones"},
    ]
    model = {"input": {"shape": shape, "dtype": x.dtype.name}, "layers": layers}
    workload = wafersim.write("w.yaml", {"model": model | {"loss": "mean_squared_error"}})
    (loss,), weights = trained(wafersim, workload, **STANDING_STILL)

    for weight in layer.trainable_weights:
        assert_drawn_alike(weights[weight.path], weight.numpy())
        weight.assign(weights[weight.path])
    expected = layer(*inputs, training=True)
    assert loss == pytest.approx(np.mean((np.asarray(expected) - labels) ** 2), rel=1e-4)
    for weight in layer.non_trainable_weights:
        np.testing.assert_allclose(weights[weight.path], weight.numpy(), rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize(
    "name", ["sgd", "adam", "adamw", "rmsprop", "adagrad", "adadelta", "adamax", "nadam"]
)
def test_an_optimizer_has_the_defaults_of_keras(wafersim, name):
    # Gradients of many sizes, so that an epsilon shows wherever it is added.
    x = np.random.default_rng(2).normal(size=(3 * ROWS, 8)) * np.logspace(-7, 0, 8)
    x, y = x.astype("f"), np.ones((3 * ROWS, 1), "f")
    write_data(wafersim, [x], [y])
    start = {"type": "constant", "value": 2**-10}
    dense = {"type": "dense", "name": "it", "units": 1, "use_bias": False}
    model = {"input": {"shape": [8]}, "layers": [dense | {"kernel_initializer": start}]}
    workload = {"model": model | {"loss": "mean_squared_error"}, "optimizer": {"type": name}}
    _, weights = trained(wafersim, wafersim.write("w.yaml", workload), steps=3)

    kernel = keras.Variable(np.full((8, 1), start["value"], "f"))
    optimizer = keras.optimizers.get(name)
    for rows, labels in zip(np.split(x, 3), np.split(y, 3), strict=True):
        optimizer.apply([2 * rows.T @ (rows @ kernel.numpy() - labels) / ROWS], [kernel])
    np.testing.assert_allclose(weights["it/kernel"], kernel.numpy(), rtol=1e-4, atol=1e-9)


@both_versions
@pytest.mark.parametrize("shape", [(3,), (1, 2, 3)], ids=["rows", "images"])
def test_the_moving_variance_follows_the_version_of_keras(wafersim, k, shape):
    layer = k.layers.BatchNormalization(momentum=0.5, name="it")
    model = k.Sequential([k.Input(shape), layer])
    model.compile("sgd", "mse")
    x = np.random.default_rng(3).normal(size=(ROWS, *shape)).astype("f")
    write_data(wafersim, [x], [x])
    _, weights = trained(wafersim, saved(wafersim, model, ".keras"))
    model(x, training=True)
    np.testing.assert_allclose(weights["it/moving_variance"], layer.moving_variance, rtol=1e-5)


@both_versions
def test_an_architecture_keeps_an_initializer_that_is_the_default_of_other_layers(wafersim, k):
    layer = k.layers.Embedding(40, 16, embeddings_initializer="glorot_uniform", name="it")
    model = k.Sequential([k.Input((2,), dtype="int32"), layer])
    write_data(wafersim, [np.zeros((ROWS, 2), "i4")], [np.zeros((ROWS, 2, 16), "f")])
    settings = STANDING_STILL | {"model.loss": "mean_squared_error", "run.timing_only": False}
    _, weights = trained(wafersim, wafersim.write("model.json", model.to_json()), **settings)
    assert_drawn_alike(weights["it/embeddings"], layer.embeddings.numpy())


def test_a_softmax_without_an_axis_is_over_the_batch_in_keras_3(wafersim):
    assert np.sum(keras.ops.softmax(np.ones((2, 3), "f"), axis=None)) == pytest.approx(1)
    x = keras.Input((3,))
    file = saved(wafersim, keras.Model(x, keras.ops.softmax(x, axis=None)), ".keras")
    assert "along the batch" in wafersim.refusal("check", file)


def test_an_l1_penalty_does_not_push_a_weight_that_is_zero(wafersim):
    layer = keras.layers.Dense(2, bias_regularizer=keras.regularizers.L1(0.5), name="it")
    model = keras.Sequential([keras.Input((3,)), layer])
    model.compile("sgd", "mse", run_eagerly=True)
    x, y = np.ones((ROWS, 3), "f"), np.ones((ROWS, 2), "f")
    write_data(wafersim, [x], [y])
    _, weights = trained(wafersim, saved(wafersim, model, ".keras"))
    model.train_on_batch(x, y)
    np.testing.assert_allclose(weights["it/bias"], layer.bias, rtol=1e-4, atol=1e-7)
