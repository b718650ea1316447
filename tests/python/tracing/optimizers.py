"""Each optimizer for some steps on a device, against itself."""

import functools

import keras
import numpy as np
import pytest
import tensorflow as tf
from harness import BATCH, CHECKS, assert_close, check, device_of, reals, run_checks, trace_of

import wafersim
from wafersim.tf.tracing import Optimizer

V1, NEW, LEGACY = tf.compat.v1.train, tf.keras.optimizers, tf.keras.optimizers.legacy
BATCHES = [reals(BATCH, 3) for _ in range(4)]
START = reals(3, 2)


def same_steps(make):
    given = make()
    kernel = keras.Variable(START) if isinstance(given, keras.Optimizer) else tf.Variable(START)

    def loss_of(x):
        return tf.reduce_mean(tf.square(tf.matmul(x, kernel) - 1))

    def step_of_theirs(x):
        with tf.GradientTape() as tape:
            loss = loss_of(x)
        given.apply_gradients([(tape.gradient(loss, kernel), kernel)])

    optimizer = Optimizer(given)
    step_of_theirs(BATCHES[0])  # So that there is state to hand over.
    traced = trace_of(loss_of, BATCHES[:1], [kernel])
    (name,) = traced.variables
    device = device_of(traced, **optimizer.keys)
    device.start_at(1)
    for slot in device.slots:
        device.write({name: optimizer.slots(kernel)[slot].numpy()}, slot)
    for step, x in enumerate(BATCHES[1:], 1):
        device.train(traced.feed([x]), learning_rate=optimizer.learning_rate(step))
        step_of_theirs(x)
    assert_close(device.read()[name] - START, kernel - START)
    for slot in device.slots:
        assert_close(device.read(slot)[name], optimizer.slots(kernel)[slot], what=slot)


def of_keras(family, schedules):
    decay = schedules.ExponentialDecay(0.1, 2, 0.5)
    return {
        "sgd": lambda: family.SGD(decay, momentum=0.8, nesterov=True, clipnorm=0.5),
        "adam": lambda: family.Adam(0.1, 0.8, 0.9, 0.01, amsgrad=True, clipvalue=0.3),
        "rmsprop": lambda: family.RMSprop(0.1, 0.8, epsilon=0.1, global_clipnorm=0.5),
        "centered_rmsprop": lambda: family.RMSprop(decay, 0.8, 0.5, 0.1, centered=True),
        "adagrad": lambda: family.Adagrad(0.1, 0.2, 0.1),
        "adadelta": lambda: family.Adadelta(0.5, 0.8, 0.01),
        "nadam": lambda: family.Nadam(0.1),
        "adamax": lambda: family.Adamax(0.1, 0.8, 0.9, 0.01),
    }


def of_newer_keras(family):
    return of_keras(family, family.schedules) | {
        "adamw": lambda: family.AdamW(0.1, weight_decay=0.1),
    }


FAMILIES = {
    "keras_3": of_newer_keras(keras.optimizers),
    "keras_2": of_newer_keras(NEW),
    "legacy": of_keras(LEGACY, NEW.schedules) | {"decay": lambda: LEGACY.SGD(0.1, decay=0.5)},
    "v1": {
        "sgd": lambda: V1.GradientDescentOptimizer(tf.constant(0.1)),
        "momentum": lambda: V1.MomentumOptimizer(0.1, 0.8, use_nesterov=True),
        "adam": lambda: V1.AdamOptimizer(0.1, 0.8, 0.9, 0.01),
        "rmsprop": lambda: V1.RMSPropOptimizer(0.1, 0.8, 0.5, 0.1, centered=True),
        "adagrad": lambda: V1.AdagradOptimizer(0.1, 0.2),
        "adadelta": lambda: V1.AdadeltaOptimizer(0.5, 0.8, 0.01),
    },
}
for family, makers in FAMILIES.items():
    for name, make in makers.items():
        CHECKS[f"{family}_{name}"] = functools.partial(same_steps, make)


@check
def loss_scales():
    def scaling(optimizer):
        keys = Optimizer(optimizer).keys
        assert keys.pop("optimizer")["type"] == "sgd"
        return {key.split(".")[-1]: value for key, value in keys.items()}

    wrap, v1 = tf.keras.mixed_precision.LossScaleOptimizer, tf.compat.v1.mixed_precision
    assert scaling(NEW.SGD()) == {"loss_scale": "none"}
    assert scaling(wrap(LEGACY.SGD())) == {"loss_scale": "dynamic"}
    assert scaling(wrap(NEW.SGD(), False, 128)) == {"loss_scale": 128}
    assert scaling(keras.optimizers.SGD(loss_scale_factor=8)) == {"loss_scale": 8}
    of_keras_3 = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(), 64)
    assert scaling(of_keras_3) == {"loss_scale": "dynamic", "initial": 64}
    of_v1 = v1.MixedPrecisionLossScaleOptimizer(V1.GradientDescentOptimizer(0.1), 32)
    assert scaling(of_v1) == {"loss_scale": 32}


@check
def rates_in_a_graph():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        rate = V1.exponential_decay(0.1, V1.create_global_step(), 1, 0.5)
        scheduled, legacy = Optimizer(V1.AdamOptimizer(rate)), LEGACY.Adam(0.25)
        legacy.learning_rate.assign(0.5)  # This makes variables of its settings.
        session.run(tf.compat.v1.global_variables_initializer())
        assert np.isclose(scheduled.learning_rate(0, session.run), 0.1)
        assert Optimizer(legacy).learning_rate(0) == 0.25
        assert Optimizer(legacy).keys["optimizer"]["beta_2"] == 0.999


@check
def refusals():
    class Own(NEW.SGD):
        def update_step(self, gradient, variable):
            pass

    excluding = keras.optimizers.AdamW()
    excluding.exclude_from_weight_decay(var_names=["bias"])
    for optimizer, words in [
        (V1.FtrlOptimizer(0.1), "FtrlOptimizer has no"),
        (keras.optimizers.Lion(), "Lion has no"),
        (Own(), "Own has no"),
        (NEW.Adam(use_ema=True), "Adam with use_ema"),
        (excluding, "AdamW with exclude_from_weight_decay"),
    ]:
        with pytest.raises(wafersim.InputError, match=words):
            Optimizer(optimizer)


run_checks()
