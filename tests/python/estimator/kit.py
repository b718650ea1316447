"""A small problem and model, for the scripts beside this file."""

import itertools

import numpy as np
import tensorflow as tf
from cerebras.tf.cs_estimator import CerebrasEstimator
from cerebras.tf.run_config import CSRunConfig

ADDRESS = "cs2.invalid:9000"
RANDOM = np.random.default_rng(0)
ROWS = RANDOM.normal(size=(64, 6)).astype(np.float32)
LABELS = ROWS[:, :3].argmax(axis=1).astype(np.int32)
_folders = itertools.count()


def input_fn(params):
    rows = tf.data.Dataset.from_tensor_slices((ROWS, LABELS))
    return rows.repeat().batch(8, drop_remainder=True)


def logits_of(features):
    return tf.keras.layers.Dense(3)(tf.keras.layers.Dense(8, "tanh")(features))


def loss_of(logits, labels):
    logits = tf.cast(logits, tf.float32)
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))


def model_with(train_op_of):
    def model_fn(features, labels, mode):
        loss = loss_of(logits_of(features), labels)
        train_op = train_op_of(loss, tf.train.get_global_step()) if mode == "train" else None
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)

    return model_fn


def config(on_wafer=True, **settings):
    return CSRunConfig(ADDRESS if on_wafer else None, tf_random_seed=1, **settings)


def new_folder():
    return f"model{next(_folders)}"


def estimator(model_fn, on_wafer=True, folder=None, **settings):
    return CerebrasEstimator(model_fn, folder or new_folder(), config=config(on_wafer, **settings))


def variables_of(trained):
    return {name: trained.get_variable_value(name) for name in trained.get_variable_names()}


def assert_same(found, expected, case, tolerance=1e-4):
    assert found.keys() == expected.keys(), (case, list(found), list(expected))
    for name in expected:
        np.testing.assert_allclose(
            found[name], expected[name], tolerance, tolerance / 10, err_msg=f"{case}: {name}"
        )
