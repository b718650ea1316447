"""The classifier of iris_estimator_before.py, ported to Cerebras.

python -m wafersim examples/iris_estimator_after.py             trains it on a simulated CS-2
python -m wafersim examples/iris_estimator_after.py --cs_ip=    trains it in TensorFlow
"""

import argparse

import numpy as np
import tensorflow as tf
from cerebras.tf.cs_estimator import CerebrasEstimator
from cerebras.tf.cs_estimator_spec import CSEstimatorSpec
from cerebras.tf.run_config import CSRunConfig

import wafersim

parser = argparse.ArgumentParser()
parser.add_argument("--table", default=wafersim.shipped_file("workloads/data/iris.csv"))
parser.add_argument("--model_dir", default="out/iris_estimator_after")
parser.add_argument("--cs_ip", default="cs2.invalid:9000")
parser.add_argument("--policy", default="mixed_float16")
arguments = parser.parse_args()


def input_fn(params):
    cells = np.genfromtxt(params["table"], delimiter=",", skip_header=1, dtype=str)
    sizes = cells[:, :4].astype(np.float32)
    species = np.unique(cells[:, 4], return_inverse=True)[1].astype(np.int32)
    flowers = tf.data.Dataset.from_tensor_slices((sizes, species)).shuffle(1000)
    flowers = flowers.repeat()
    return flowers.batch(params["batch_size"], drop_remainder=True)


def metrics_of(labels, logits):
    return {"accuracy": tf.metrics.accuracy(labels, tf.argmax(logits, axis=1))}


def model_fn(features, labels, mode, params):
    policy = tf.keras.mixed_precision.experimental.Policy(params["policy"], loss_scale=None)
    hidden = tf.keras.layers.Dense(256, tf.nn.relu, dtype=policy)(features)
    hidden = tf.keras.layers.Dense(128, tf.nn.relu, dtype=policy)(hidden)
    logits = tf.keras.layers.Dense(params["num_classes"], dtype=policy)(hidden)
    logits = tf.cast(logits, tf.float32)
    targets = tf.one_hot(labels, params["num_classes"])
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(targets, logits))
    if mode == tf.estimator.ModeKeys.EVAL:
        return CSEstimatorSpec(mode, loss=loss, host_call=(metrics_of, [labels, logits]))

    optimizer = tf.train.GradientDescentOptimizer(params["lr"])
    train_op = optimizer.minimize(loss, global_step=tf.train.get_global_step())
    return CSEstimatorSpec(mode, loss=loss, train_op=train_op)


params = {"num_classes": 3, "lr": 0.02, "batch_size": 30, **vars(arguments)}
config = CSRunConfig(cs_ip=arguments.cs_ip, tf_random_seed=1, save_checkpoints_steps=100)
estimator = CerebrasEstimator(model_fn, arguments.model_dir, config=config, params=params)
estimator.train(input_fn, steps=300)
scores = estimator.evaluate(input_fn, steps=20)
print(f"accuracy {scores['accuracy']:.3f}")
