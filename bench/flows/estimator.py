import numpy as np
import tensorflow as tf
from cerebras.tf.cs_estimator import CerebrasEstimator
from cerebras.tf.run_config import CSRunConfig


def input_fn(params):
    images = np.random.rand(8192, 28, 28).astype(np.float32)
    rows = tf.data.Dataset.from_tensor_slices((images, np.random.randint(10, size=len(images))))
    return rows.shuffle(8192).repeat().batch(256, drop_remainder=True)


def model_fn(features, labels, mode):
    tf.keras.mixed_precision.set_global_policy("mixed_float16")
    hidden = tf.keras.layers.Flatten()(features)
    for units in (500, 300):
        hidden = tf.keras.layers.Dense(units, "relu")(hidden)
    logits = tf.cast(tf.keras.layers.Dense(10)(hidden), tf.float32)
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
    optimizer = tf.train.experimental.MixedPrecisionLossScaleOptimizer(
        tf.train.AdamOptimizer(), "dynamic"
    )
    train_op = optimizer.minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


estimator = CerebrasEstimator(model_fn, "out/estimator", config=CSRunConfig(cs_ip="cs2.invalid"))
estimator.train(input_fn, steps=230)
