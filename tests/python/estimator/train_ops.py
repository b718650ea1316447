"""Each train_op leaves the checkpoint on the wafer, in float32, that it leaves in TensorFlow."""

import sys

import kit
import tensorflow as tf
from tensorflow.keras import optimizers

Adam, Descent = tf.train.AdamOptimizer, tf.train.GradientDescentOptimizer


def treated(optimizer, change, scale=1):
    def train_op(loss, step):
        gradients, variables = zip(*optimizer().compute_gradients(loss * scale), strict=True)
        return optimizer().apply_gradients(zip(change(gradients), variables, strict=True), step)

    return train_op


def with_keras(optimizer):
    def train_op(loss, step):
        updates = optimizer().get_updates(loss, tf.trainable_variables())
        with tf.control_dependencies(updates):
            return step.assign_add(1)

    return train_op


def scheduled_under_a_dependency(loss, step):
    with tf.control_dependencies([loss]):
        rate = tf.train.piecewise_constant(step, [1, 4], [0.3, 0.1, 0.02])
        return tf.train.MomentumOptimizer(rate, 0.9).minimize(loss, step)


def with_penalty(loss, step):
    penalty = tf.add_n([tf.nn.l2_loss(each) for each in tf.trainable_variables()])
    return Descent(0.1).minimize(loss + 0.1 * penalty, step)


def with_dynamic_scale(loss, step):
    scale = tf.train.experimental.DynamicLossScale(256, increment_period=2)
    scaling = tf.train.experimental.MixedPrecisionLossScaleOptimizer(Adam(0.01), scale)
    return scaling.minimize(loss, step)


def descent():
    return Descent(0.5)


CASES = {
    "adam": lambda loss, step: Adam(0.01).minimize(loss, step),
    "rmsprop": lambda loss, step: tf.train.RMSPropOptimizer(0.01, 0.9, 0.5).minimize(loss, step),
    "one layer": lambda loss, step: descent().minimize(loss, step, tf.trainable_variables()[2:]),
    "schedule": scheduled_under_a_dependency,
    "penalty": with_penalty,
    "dynamic scale": with_dynamic_scale,
    "global norm": treated(descent, lambda gs: tf.clip_by_global_norm(gs, 0.1)[0]),
    "norm": treated(descent, lambda gs: [tf.clip_by_norm(g, 0.05) for g in gs]),
    "scale and value": treated(
        descent, lambda gs: [tf.clip_by_value(g / 128, -0.02, 0.02) for g in gs], scale=128
    ),
    "halved": treated(descent, lambda gs: [g / 2 for g in gs]),
    "keras": with_keras(lambda: optimizers.Adam(0.01, clipnorm=0.1)),
    "keras adamw": with_keras(
        lambda: optimizers.AdamW(optimizers.schedules.CosineDecay(0.05, 6), weight_decay=0.1)
    ),
}

for case in sys.argv[1:] or CASES:
    train_op = CASES[case]
    wafer, host = (kit.estimator(kit.model_with(train_op), each) for each in (True, False))
    for each in (wafer, host):
        each.train(kit.input_fn, steps=3).train(kit.input_fn, max_steps=6)
    kit.assert_same(kit.variables_of(wafer), kit.variables_of(host), case)
