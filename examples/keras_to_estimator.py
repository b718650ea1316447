"""A Keras model as a CerebrasEstimator: it tells upright bars from lying ones.

python -m wafersim examples/keras_to_estimator.py             trains it on a simulated CS-2
python -m wafersim examples/keras_to_estimator.py --cs_ip=    trains it in TensorFlow
"""

import argparse

import numpy as np
import tensorflow as tf
from cerebras.tf.cs_model_to_estimator import KerasModelToCerebrasEstimator
from cerebras.tf.run_config import CSRunConfig
from tensorflow.keras import layers
from tensorflow.keras.mixed_precision.experimental import Policy, set_policy

parser = argparse.ArgumentParser()
parser.add_argument("--model_dir", default="out/keras_to_estimator")
parser.add_argument("--cs_ip", default="cs2.invalid:9000")
parser.add_argument("--policy", default="mixed_float16")
arguments = parser.parse_args()


def noisy_bars(count, seed):
    random = np.random.default_rng(seed)
    images = random.normal(0, 0.4, (count, 8, 8, 1)).astype(np.float32)
    is_upright = random.integers(2, size=count, dtype=np.int32)
    for image, upright, place in zip(
        images, is_upright, random.integers(8, size=count), strict=True
    ):
        image[np.s_[:, place] if upright else place] += 1
    return images, is_upright


def input_fn(params):
    rows = tf.data.Dataset.from_tensor_slices(noisy_bars(2048, seed=0))
    return rows.shuffle(1000, seed=0).repeat().batch(params["batch_size"], drop_remainder=True)


tf.keras.utils.set_random_seed(0)
set_policy(Policy(arguments.policy, loss_scale=None))
model = tf.keras.Sequential(
    [
        layers.Conv2D(8, 3, activation="relu", input_shape=(8, 8, 1)),
        layers.MaxPooling2D(),
        layers.Flatten(),
        layers.Dense(2, activation="softmax", dtype="float32"),
    ]
)
model.compile(tf.keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy", ["accuracy"])

config = CSRunConfig(cs_ip=arguments.cs_ip)
estimator = KerasModelToCerebrasEstimator(
    model, arguments.model_dir, config=config, params={"batch_size": 32}
)
if arguments.cs_ip:
    estimator.compile(input_fn)
estimator.train(input_fn, steps=120)

# The Keras model now has the trained weights.
print(f"accuracy {model.evaluate(*noisy_bars(512, seed=1), verbose=0)[1]:.3f}")
