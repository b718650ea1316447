"""Scalar losses, which must come out the same from one number for each sample."""

import keras
import numpy as np
import tensorflow as tf
from harness import BATCH, CHECKS, check, compare, ids, reals, run_checks

V1 = tf.compat.v1
X, LABELS = reals(BATCH, 3, 5), ids(4, BATCH, 3)
MASK = np.float32([[1, 1, 0], [1, 0, 0], [1, 1, 1], [0, 1, 0]])


def compare_loss(function):
    """`function` gets logits, labels, a mask and the kernel."""
    kernel = tf.Variable(reals(5, 4))
    return compare(
        lambda x, y, m: function(x @ kernel, y, m, kernel), [X, LABELS, MASK], short=True
    )


def entropy(z, y):
    return tf.nn.sparse_softmax_cross_entropy_with_logits(y, z)


def hot(y):
    return tf.one_hot(y, 4)


def chosen_places(z, y, m, w):
    places = tf.where(m > 0)
    return tf.reduce_mean(entropy(tf.gather_nd(z, places), tf.gather_nd(y, places)))


def of_keras(losses):
    def weighted(z, y, m, w):
        p = tf.nn.softmax(z)
        return (
            losses.SparseCategoricalCrossentropy()(y, p, m)
            + losses.CategoricalCrossentropy(label_smoothing=0.1)(hot(y), p + 0.01)
            + losses.BinaryCrossentropy(reduction="sum")(hot(y), p + 0.01, m)
            + losses.BinaryCrossentropy(from_logits=True)(hot(y), z)
            + losses.KLDivergence()(hot(y), p)
        )

    def others(z, y, m, w):
        names = "MeanAbsoluteError Huber LogCosh Hinge CosineSimilarity BinaryFocalCrossentropy"
        p = tf.sigmoid(z / 4)
        return tf.add_n([getattr(losses, name)()(hot(y), p) for name in names.split()])

    def ignoring(z, y, m, w):
        return losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=0)(y, z)

    return {"entropies": weighted, "others": others, "ignoring": ignoring}


CASES = {
    "sum": lambda z, y, m, w: tf.reduce_sum(entropy(z, y)),
    "by_hand": lambda z, y, m, w: -tf.reduce_mean(tf.reduce_sum(hot(y) * tf.nn.log_softmax(z), 0)),
    "divided_by_the_batch": lambda z, y, m, w: tf.nn.l2_loss(z) / tf.cast(tf.shape(z)[0], z.dtype),
    "labels_that_are_no_distribution": lambda z, y, m, w: tf.reduce_mean(
        tf.nn.softmax_cross_entropy_with_logits(hot(y) + hot(y - 1), z)
    ),
    "masked": lambda z, y, m, w: tf.reduce_sum(entropy(z, y) * m) / (tf.reduce_sum(m) + 1e-5),
    "boolean_mask": lambda z, y, m, w: tf.reduce_mean(tf.boolean_mask(entropy(z, y), m > 0)),
    "chosen_places": chosen_places,
    "of_tensorflow_1": lambda z, y, m, w: (
        V1.losses.sparse_softmax_cross_entropy(y, z, m)
        + V1.losses.softmax_cross_entropy(hot(y), z, label_smoothing=0.1)
        + V1.losses.sigmoid_cross_entropy(hot(y), z, m[..., None], reduction="weighted_mean")
        + V1.losses.mean_squared_error(hot(y), z, 0.5)
        + V1.losses.huber_loss(hot(y), z)
        + V1.losses.log_loss(hot(y), tf.sigmoid(z))
    ),
    "stacked": lambda z, y, m, w: (
        tf.reduce_mean([tf.reduce_mean(z * z), tf.reduce_sum(z)]) - tf.reduce_mean(m) + 3
    ),
    "learned_factor": lambda z, y, m, w: tf.reduce_mean(z * z) * tf.exp(-w[0, 0]) + w[0, 0],
    "other_term_of_weights": lambda z, y, m, w: tf.reduce_mean(z * z) + 0.1 * tf.norm(w),
    "class_weights_from_the_batch": lambda z, y, m, w: tf.reduce_mean(
        entropy(z, y) / tf.gather(tf.reduce_sum(hot(y), [0, 1]), y)
    ),
    **{f"keras_2_{name}": each for name, each in of_keras(tf.keras.losses).items()},
    **{f"keras_3_{name}": each for name, each in of_keras(keras.losses).items()},
}
for name, function in CASES.items():
    CHECKS[name] = lambda function=function: compare_loss(function)


@check
def penalties():
    def loss(z, y, m, w):
        of_keras = keras.regularizers.L1L2(0.25, 0.125)(w) + tf.keras.regularizers.L2(1)(w)
        return tf.reduce_mean(entropy(z, y) + 0.5 * tf.nn.l2_loss(w)) + of_keras

    (kernel,) = (each for each in compare_loss(loss).graph.stored.values() if each.is_weight)
    np.testing.assert_allclose([kernel.l1, kernel.l2], [0.25, 1.375], rtol=1e-6)


@check
def the_hosts_work_is_stated():
    assert not compare_loss(CASES["sum"]).assumptions
    (assumption,) = compare_loss(
        lambda z, y, m, w: tf.reduce_sum(z) / tf.math.lgamma(tf.reduce_sum(m))
    ).assumptions
    assert "Lgamma" in assumption and "losses.py:" in assumption


run_checks()
