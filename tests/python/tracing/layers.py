"""Keras's layers and whole models, in both versions."""

import sys

import numpy as np
import tensorflow as tf
from harness import (
    BATCH,
    RANDOM,
    compare,
    device_of,
    ids,
    in_both_versions,
    operators,
    reals,
    run_checks,
    trace_of,
)


def compare_model(model, x, shaken=0.2, **options):
    """With weights that are not the neutral ones with which a layer starts."""
    model(x)
    for each in model.weights:
        each.assign(each + shaken * RANDOM.random(tuple(each.shape), np.float32))

    def step(x):
        y = model(x, training=True)
        return tf.reduce_mean(tf.sin(y)) + sum(model.losses), y

    return compare(step, [x], model.weights, **options)


def functional(K, x, body):
    inputs = K.Input(x.shape[1:], dtype=x.dtype.name)
    return K.Model(inputs, body(inputs))


@in_both_versions
def mlp(K, L):
    layers = [
        L.Normalization(mean=[1, 2, 3], variance=[4, 5, 6]),
        L.Dense(8, "relu", kernel_regularizer="l1", activity_regularizer="l2"),
        L.BatchNormalization(momentum=0.7),
        L.PReLU(),
        L.Dense(6, "gelu", use_bias=False),
        L.BatchNormalization(center=False, scale=False),
        L.Dense(4, "softmax"),
    ]
    traced = compare_model(K.Sequential(layers), reals(BATCH, 3))
    assert operators(traced).count("BatchNormalization") == 2


@in_both_versions
def cnn(K, L):
    layers = [
        L.Rescaling(0.5, 0.1),
        L.Conv2D(4, 3, padding="same"),
        L.BatchNormalization(momentum=0.7),
        L.ReLU(1.5),
        L.SeparableConv2D(4, 2, dilation_rate=2),
        L.BatchNormalization(trainable=False),
        L.MaxPooling2D(),
        L.Conv2DTranspose(4, 3, 2, padding="same", activation="swish"),
        L.GroupNormalization(2),
        L.UpSampling2D(),
        L.Cropping2D(2),
        L.BatchNormalization(axis=1, scale=False),
        L.ZeroPadding2D(),
        L.DepthwiseConv2D(3, 2),
        L.Flatten(),
        L.Dense(3),
    ]
    found = operators(compare_model(K.Sequential(layers), reals(BATCH, 8, 8, 2)))
    assert found.count("BatchNormalization") == 3


def sequences(K, L):
    layers = [
        L.Conv1D(4, 2, padding="causal", dilation_rate=2),
        L.BatchNormalization(),
        L.SeparableConv1D(4, 3, padding="same"),
        L.LayerNormalization([1, 2], epsilon=1e-6),
        L.AveragePooling1D(2),
        L.Permute((2, 1)),
        L.TimeDistributed(L.Dense(3)),
        L.GlobalMaxPooling1D(),
        L.RepeatVector(2),
        L.UnitNormalization(),
    ]
    compare_model(K.Sequential(layers), reals(BATCH, 8, 3))


@in_both_versions
def transformer(K, L):
    def body(tokens):
        x = L.Embedding(9, 8, mask_zero=True)(tokens)
        attended = L.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True)
        x = L.LayerNormalization()(L.Add()([x, attended]))
        x = L.LayerNormalization(epsilon=1e-6)(L.Add()([x, L.Dense(8)(L.Dense(16, "gelu")(x))]))
        return L.GlobalAveragePooling1D()(L.Attention()([x, x]))

    tokens = ids(8, BATCH, 5) + 1
    tokens[1, 3:] = 0
    traced = compare_model(functional(K, tokens, body), tokens)
    assert operators(traced).count("LayerNormalization") == 2


def recurrent(K, L):
    layers = [
        L.Embedding(9, 4, mask_zero=True),
        L.Bidirectional(L.LSTM(3, return_sequences=True)),
        L.GRU(3, return_sequences=True),
        L.SimpleRNN(2),
    ]
    tokens = ids(8, BATCH, 3) + 1
    tokens[1, 2:] = 0
    compare_model(K.Sequential(layers), tokens)


def draws_of(layer, shape, training=True):
    """Two steps' outputs for ones, and the trace."""
    gain, x = tf.Variable(np.ones(shape[1:], np.float32)), np.ones(shape, np.float32)
    layer(x)

    def step(x):
        y = layer(x * gain, training=True)
        return tf.reduce_sum(y), y

    traced = trace_of(step, [x], [gain], training)
    device = device_of(
        traced, "train" if training else "eval", optimizer={"type": "sgd", "learning_rate": 0}
    )
    take_step = device.train if training else device.evaluate
    first, second = (traced.fetched(take_step(traced.feed([x])).outputs)[0] for _ in range(2))
    return first, second, traced


@in_both_versions
def dropout(K, L):
    for training in (True, False):
        first, second, traced = draws_of(L.Dropout(0.2), (64, 50), training)
        assert ("Dropout" in operators(traced)) == training
        assert set(np.unique(first.round(5))) == {0, 1.25}
        assert 0.17 < (first == 0).mean() < 0.23 and (first != second).any()
    first, _, traced = draws_of(L.SpatialDropout1D(0.5), (8, 5, 6))
    assert "Dropout" in operators(traced) and (first == first[:, :1]).all() and first.std() > 0.5


@in_both_versions
def noise(K, L):
    first, second, traced = draws_of(L.GaussianNoise(0.5), (64, 50))
    assert abs(first.mean() - 1) < 0.05 and abs(first.std() - 0.5) < 0.05
    assert (first != second).all() and not traced.assumptions


def augmentation_on_the_host(K, L):
    model = K.Sequential([L.RandomFlip(), L.RandomRotation(0.2), L.Conv2D(1, 1)])
    x = reals(BATCH, 6, 6, 1)
    model(x)
    traced = trace_of(lambda x: tf.reduce_mean(model(x, training=True)), [x], model.weights)
    first, second = (traced.feed([x])[0] for _ in range(2))
    assert "ImageProjectiveTransformV3" in traced.assumptions[0]
    assert first.shape == x.shape and not np.array_equal(first, second)
    assert np.isfinite(device_of(traced).train(traced.feed([x])).loss)


def application(name):
    def function(K, L):
        model = getattr(K.applications, name)(input_shape=(64, 64, 3), weights=None, classes=10)
        normalizations = [each for each in model.layers if isinstance(each, L.BatchNormalization)]
        # Rounding would tip some of the many activations over 0, and so change the gradients.
        for each in normalizations:
            each.gamma.assign(0.1 * each.gamma)
            each.beta.assign(each.beta + 1)
        traced = compare_model(model, reals(BATCH, 64, 64, 3), 0, tolerance=1e-3)
        assert operators(traced).count("BatchNormalization") == len(normalizations)

    function.__name__ = name
    return function


APPLICATIONS = map(application, ["MobileNetV2", "ResNet50"])
for slow in (sequences, recurrent, augmentation_on_the_host, *APPLICATIONS):
    if slow.__name__ in sys.argv:
        in_both_versions(slow)

run_checks()
