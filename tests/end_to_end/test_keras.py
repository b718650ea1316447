"""Files that Keras 2 and Keras 3 really save give the results that they give in Keras."""

import json
import zipfile

import h5py
import keras
import numpy as np
import pytest
import tf_keras
import yaml
from keras_models import MODELS

ROWS = 4
IN_FLOAT32 = {
    "data.hdf5": "data.h5",
    "data.batch_size": ROWS,
    "precision.policy": "float32",
    "run.on_rule_error": "continue",
    "run.fidelity": "stream",
    "run.grid": [8, 8],
    "run.model_dir": "out",
}

both_versions = pytest.mark.parametrize("k", [keras, tf_keras], ids=["keras3", "keras2"])


def randomize(model, rng):
    """No weight keeps a value that a reader could get right by skipping it."""
    for weight in model.weights:
        values = rng.normal(0, 0.4, tuple(weight.shape))
        if "count" not in weight.name:
            weight.assign(np.abs(values) + 0.5 if "variance" in weight.name else values)
    for layer in model.layers:
        if hasattr(layer, "adapt"):
            layer.finalize_state()


def samples_for(model, rng):
    def draw(tensor):
        shape, dtype = (ROWS, *tensor.shape[1:]), str(tensor.dtype)
        if "float" in dtype:
            return rng.normal(size=shape).astype("float32")
        values = rng.integers(0, 2 if "bool" in dtype else 5, shape)
        values[..., 0] = 1
        return values.astype("bool" if "bool" in dtype else "int32")

    return [draw(tensor) for tensor in model.inputs]


def numbered(stem, arrays):
    return {f"{stem}_{i}" if i else stem: array for i, array in enumerate(arrays)}


def write_data(wafersim, inputs, labels=()):
    with h5py.File(wafersim.folder / "data.h5", "w") as file:
        file.update(numbered("input", inputs) | numbered("label", labels))


def saved(wafersim, model, suffix):
    model.save(wafersim.folder / f"model{suffix}")
    return f"model{suffix}"


def check_predictions(wafersim, model, suffixes, inputs, settings=IN_FLOAT32):
    write_data(wafersim, inputs)
    given = model(inputs if len(inputs) > 1 else inputs[0], training=False)
    expected = numbered("predictions", given if isinstance(given, list) else [given])
    for values in expected.values():
        assert np.ptp(np.asarray(values), axis=0).max() > 1e-3 * np.abs(values).max(), (
            "the input is unseen"
        )
    for suffix in suffixes:
        file = saved(wafersim, model, suffix)
        result = wafersim.result("run", file, "--mode", "predict", settings=settings)
        with h5py.File(wafersim.folder / "out" / "results.h5") as results:
            for name, values in expected.items():
                largest = np.abs(values).max()
                np.testing.assert_allclose(results[name], values, rtol=0, atol=1e-4 * largest)
    assert result["model"]["parameters"] == model.count_params()


@both_versions
@pytest.mark.parametrize("build", MODELS)
def test_predictions(wafersim, k, build):
    model = build(k)
    rng = np.random.default_rng(1)
    randomize(model, rng)
    check_predictions(wafersim, model, [".h5", ".keras"], samples_for(model, rng))


@pytest.mark.slow
@both_versions
@pytest.mark.parametrize(
    "name",
    [
        "ConvNeXtTiny",
        "DenseNet121",
        "EfficientNetB0",
        "EfficientNetV2B0",
        "InceptionV3",
        "MobileNet",
        "MobileNetV2",
        "MobileNetV3Small",
        "NASNetMobile",
        "ResNet50",
        "ResNet50V2",
        "VGG16",
        "Xception",
    ],
)
def test_applications(wafersim, k, name):
    k.utils.set_random_seed(0)
    shape = (75, 75, 3) if "ception" in name else (32, 32, 3)
    model = getattr(k.applications, name)(
        weights=None, input_shape=shape, classifier_activation=None
    )
    images = np.random.default_rng(2).uniform(0, 255, (32, *shape)).astype("float32")
    # With fresh moving statistics the signal would die out. With exact ones, a deep random network
    # amplifies each rounding error, so they are a little too wide.
    norms = [layer for layer in model.layers if hasattr(layer, "moving_variance")]
    for layer in norms:
        layer.momentum = 0.0
    model(images, training=True)
    for layer in norms:
        layer.moving_variance.assign(1.2 * layer.moving_variance)
    suffixes = [".keras"] if name == "ConvNeXtTiny" else [".h5", ".keras"]
    check_predictions(wafersim, model, suffixes, [images[:ROWS]], IN_FLOAT32 | {"run.grid": None})


@both_versions
def test_training_follows_what_compile_was_given(wafersim, k):
    layers, rng = k.layers, np.random.default_rng(3)
    x = k.Input((5,))
    y = layers.Dense(6, kernel_regularizer="l2", activity_regularizer=k.regularizers.L1(0.01))(x)
    y = layers.PReLU()(layers.BatchNormalization()(layers.Dense(6, trainable=False)(y)))
    model = k.Model(x, [layers.Dense(3, name="kind")(y), layers.Dense(2, name="size")(y)])
    randomize(model, rng)
    rate = k.optimizers.schedules.ExponentialDecay(0.05, 2, 0.5)
    model.compile(
        k.optimizers.Adam(rate, beta_1=0.8, epsilon=1e-3, clipnorm=0.5),
        {"size": "mse", "kind": k.losses.SparseCategoricalCrossentropy(from_logits=True)},
        loss_weights={"size": 0.25, "kind": 1.0},
        run_eagerly=True,
    )
    (inputs,) = samples_for(model, rng)
    labels = [rng.integers(0, 3, ROWS), rng.normal(size=(ROWS, 2)).astype("float32")]
    write_data(wafersim, [inputs], labels)
    files = [saved(wafersim, model, suffix) for suffix in (".h5", ".keras")]
    expected = model.fit(inputs, labels, epochs=4, shuffle=False, verbose=0).history["loss"]

    for file in files:
        wafersim.result("run", file, "--steps", 4, settings=IN_FLOAT32)
        with h5py.File(wafersim.folder / "out" / "results.h5") as results:
            np.testing.assert_allclose(results["loss"], expected, rtol=1e-4)


def two_dense_layers(k):
    """Not a Sequential, of which Keras 2 does not save whether it is frozen."""
    x = k.Input((4,))
    return k.Model(x, k.layers.Dense(4)(k.layers.Dense(4)(x)))


def check_training(wafersim, k, model, loss, labels):
    """The model has one input of four numbers."""
    inputs = np.random.default_rng(4).normal(size=(ROWS, 4)).astype("float32")
    write_data(wafersim, [inputs], [labels])
    model.compile(k.optimizers.SGD(0.3), loss, run_eagerly=True)
    file = saved(wafersim, model, ".keras")
    expected = model.fit(inputs, labels, epochs=3, shuffle=False, verbose=0).history["loss"]
    wafersim.result("run", file, "--steps", 3, settings=IN_FLOAT32)
    with h5py.File(wafersim.folder / "out" / "results.h5") as results:
        np.testing.assert_allclose(results["loss"], expected, rtol=1e-4)


@both_versions
def test_a_layer_that_is_unfrozen_inside_a_frozen_model(wafersim, k):
    base = two_dense_layers(k)
    base.trainable = False
    base.layers[-1].trainable = True
    model = k.Sequential([k.Input((4,)), base, k.layers.Dense(ROWS)])
    check_training(wafersim, k, model, "mse", np.eye(ROWS, dtype="float32"))


@both_versions
@pytest.mark.parametrize(
    ("activation", "loss"),
    [("sigmoid", "categorical_crossentropy"), ("softmax", "binary_crossentropy")],
)
def test_a_crossentropy_takes_the_logits_of_the_other_activation(wafersim, k, activation, loss):
    model = k.Sequential([k.Input((4,)), k.layers.Dense(ROWS, activation)])
    check_training(wafersim, k, model, loss, np.eye(ROWS, dtype="float32"))


@both_versions
def test_a_mask_goes_as_far_as_in_keras(wafersim, k):
    layers = k.layers
    between = [
        layers.Dense(3),
        layers.EinsumDense("abc,cd->abd", (None, 3)),
        layers.Identity(),
        layers.Rescaling(2.0),
        layers.Normalization(mean=1.0, variance=2.0),
        layers.LayerNormalization(),
        layers.TimeDistributed(layers.Dense(3)),
    ]
    if k is keras:
        between += [layers.RMSNormalization(), layers.TimeDistributed(layers.Flatten())]
    ids = k.Input((3,), dtype="int32")
    tokens = layers.Embedding(5, 3, mask_zero=True)(ids)
    means = [layers.GlobalAveragePooling1D()(layer(tokens)) for layer in between]
    inputs = np.array([[1, 0, 0], [2, 3, 0], [4, 1, 2], [3, 0, 0]], "int32")
    check_predictions(wafersim, k.Model(ids, layers.Concatenate()(means)), [".keras"], [inputs])


@both_versions
def test_a_frozen_model_with_a_loss_is_evaluated(wafersim, k):
    model = two_dense_layers(k)
    model.trainable = False
    model.layers[-1].trainable = True
    model.compile("adam", "mse")
    result = wafersim.result("run", saved(wafersim, model, ".keras"))
    assert result["mode"] == "eval"
    assert "no weight to train" in " ".join(result["assumptions"])


@pytest.mark.parametrize(
    "family", [keras.optimizers, tf_keras.optimizers.legacy], ids=["keras3", "legacy"]
)
@pytest.mark.parametrize("name", ["Adagrad", "Adadelta", "Adamax", "Nadam"])
def test_the_rarer_optimizers_train_as_in_keras(wafersim, family, name):
    k, rng = keras if family is keras.optimizers else tf_keras, np.random.default_rng(5)
    model = k.Sequential([k.Input((3,)), k.layers.Dense(2)])
    options = {"rho": 0.9} if name == "Adadelta" else {}
    model.compile(getattr(family, name)(0.3, epsilon=0.05, **options), "mse", run_eagerly=True)
    x, y = (rng.normal(size=(ROWS, width)).astype("float32") for width in (3, 2))
    write_data(wafersim, [x], [y])
    result = wafersim.result(
        "run", saved(wafersim, model, ".h5"), "--steps", 4, settings=IN_FLOAT32
    )
    losses = model.fit(x, y, epochs=4, verbose=0).history["loss"]
    assert result["numerics"]["final_loss"] == pytest.approx(losses[-1], rel=1e-4)


@both_versions
def test_an_open_image_has_the_size_that_it_is_resized_to(wafersim, k):
    model = k.Sequential([k.Input((None, None, 3)), k.layers.Resizing(5, 7), k.layers.Dense(2)])
    printed = wafersim("convert", saved(wafersim, model, ".keras"), "-o", "-").stdout
    assert yaml.safe_load(printed)["model"]["input"]["shape"] == [5, 7, 3]
    assert "weights are left out" in printed
    assert [file.name for file in wafersim.folder.iterdir()] == ["model.keras"]


def test_a_converted_model_predicts_all_the_data_that_is_added(wafersim):
    file = saved(wafersim, keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)]), ".keras")
    wafersim.result("convert", file, "-o", "w.yaml")
    write_data(wafersim, [np.ones((70, 3))])
    wafersim.result("run", "w.yaml", settings=IN_FLOAT32)
    with h5py.File(wafersim.folder / "out" / "results.h5") as results:
        assert len(results["predictions"]) == 70


@both_versions
def test_policies_carry_over(wafersim, k):
    mixed = [
        k.layers.Dense(4, dtype="mixed_float16"),
        k.layers.Dense(2, dtype="float32", name="end"),
    ]
    model = k.Sequential([k.Input((3,)), *mixed])
    scaled = k.mixed_precision.LossScaleOptimizer(k.optimizers.SGD(0.5, momentum=0.9))
    model.compile(scaled, "mae")
    file = saved(wafersim, model, ".keras")
    assert wafersim.result("check", file)["precision"] == "mixed_float16"
    wafersim.result("convert", file, "-o", "w.yaml")
    workload = yaml.safe_load((wafersim.folder / "w.yaml").read_text())
    assert workload["precision"] == {
        "policy": "mixed_float16",
        "layers": {"end": "float32"},
        "loss_scale": "dynamic",
    }
    assert workload["optimizer"] == {"type": "sgd", "learning_rate": 0.5, "momentum": 0.9}


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_weights_in_16_bits_are_read_exactly(wafersim, dtype):
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(4, dtype=dtype, name="only")])
    result = wafersim.result("convert", saved(wafersim, model, ".keras"), "-o", "w.yaml")
    assert result["precision"] == dtype
    with h5py.File(wafersim.folder / "w.weights.h5") as weights:
        np.testing.assert_array_equal(
            weights["only/kernel"], model.get_weights()[0].astype("float32")
        )


@both_versions
def test_what_only_training_needs_is_left_out_and_said(wafersim, k):
    model = k.Sequential([k.Input((3,)), k.layers.Dense(2)])
    for optimizer, loss, named in [("ftrl", "mse", "ftrl"), ("adam", "huber", "huber")]:
        model.compile(optimizer, loss)
        result = wafersim.result("run", saved(wafersim, model, ".keras"), "--timing-only")
        assert result["mode"] == "predict"
        assert named in " ".join(result["assumptions"]).lower()
    assert "huber" in wafersim.refusal("check", "model.keras", "--mode", "train").lower()
    model.compile("ftrl", "mse")
    summary = wafersim("check", saved(wafersim, model, ".keras"), "--mode", "train").stdout
    assert "plain gradient descent" in summary
    assert "predict" not in summary


@both_versions
def test_an_architecture_alone_is_timed(wafersim, k):
    stack = [k.Input((None, 3)), k.layers.Dense(2, kernel_initializer="he_normal")]
    file = wafersim.write("model.json", k.Sequential(stack).to_json())
    result = wafersim.result("run", file, settings={"data.sequence_length": 7})
    assert result["model"]["flops_per_sample"] == 2 * 7 * 3 * 2
    assert "numerics" not in result
    assert "numerics" in wafersim.result("run", file, settings={"run.timing_only": False})


@both_versions
def test_all_that_is_unsupported_is_named_at_once(wafersim, k):
    class Dense(k.layers.Dense):
        """Only its name is Keras's."""

    stack = [
        k.Input((4,)),
        k.layers.Embedding(5, 4, mask_zero=True),
        k.layers.Softmax(name="masked"),
        k.layers.LSTM(4, return_sequences=True, name="memory"),
        k.layers.Lambda(lambda x: x * 2, name="code"),
        k.layers.Conv1D(2, 1),
        Dense(2, name="own"),
    ]
    message = wafersim.refusal("run", saved(wafersim, k.Sequential(stack), ".keras"))
    for line in [
        "LSTM: memory",
        "Lambda: code",
        "Dense (a custom class): own",
        "mask_zero: masked",
    ]:
        assert line in message
    assert "Conv1D" not in message


def test_an_unzipped_archive_is_read_and_an_unknown_argument_is_not_passed_over(wafersim):
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2, name="only")])
    with zipfile.ZipFile(wafersim.folder / saved(wafersim, model, ".keras")) as archive:
        archive.extractall(wafersim.folder / "parts")
    assert wafersim.result("run", "parts")["numerics"]["nans"] == 0
    config = json.loads((wafersim.folder / "parts" / "config.json").read_text())
    config["config"]["layers"][1]["config"]["novelty"] = 3
    wafersim.write("parts/config.json", config)
    assert "Dense with novelty: only" in wafersim.refusal("run", "parts")


def test_compare_pairs_the_numbered_weights_of_keras_3(wafersim):
    tokens = keras.Input((4,), dtype="int32")
    x = keras.layers.Embedding(5, 4)(tokens)
    x = keras.layers.BatchNormalization()(keras.layers.MultiHeadAttention(2, 2)(x, x))
    inner = keras.Sequential([keras.layers.SeparableConv1D(4, 2), keras.layers.Dense(4)])
    model = keras.Model(tokens, inner(x))
    randomize(model, np.random.default_rng(0))
    wafersim.result("convert", saved(wafersim, model, ".keras"), "-o", "ours.yaml")
    model.save_weights(wafersim.folder / "theirs.weights.h5")
    for sides in (("ours", "theirs"), ("theirs", "ours")):
        result = wafersim.result(
            "compare", *(f"{side}.weights.h5" for side in sides), "--tolerance=0"
        )
        assert [each["differing"] for each in result["tensors"]] == [0] * len(model.weights)
