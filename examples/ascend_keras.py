"""Trains a Keras classifier on an Ascend, in mixed precision.

python -m wafersim examples/ascend_keras.py
"""

import npu_device
import numpy as np
import tensorflow as tf
from npu_device.compat.v1.npu_init import RewriterConfig
from tensorflow.keras import backend as K

npu_device.compat.enable_v1()
tf.keras.utils.set_random_seed(0)

config = tf.compat.v1.ConfigProto()
options = config.graph_options.rewrite_options
npu = options.custom_optimizers.add()
npu.name = "NpuOptimizer"
npu.parameter_map["precision_mode"].s = b"allow_mix_precision"
options.remapping = RewriterConfig.OFF
options.memory_optimization = RewriterConfig.OFF
session = tf.compat.v1.Session(config=config)
K.set_session(session)

# Three clouds of points.
labels = np.random.randint(3, size=1280)
points = (np.random.normal(size=(3, 8))[labels] + np.random.normal(size=(1280, 8))).astype("f")

model = tf.keras.Sequential(
    [
        tf.keras.layers.Dense(64, activation="relu", input_shape=(8,)),
        tf.keras.layers.Dense(3, activation="softmax"),
    ]
)
model.compile(tf.keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy", ["acc"])
history = model.fit(points, labels, batch_size=64, epochs=3, validation_split=0.2, verbose=2)
print(f"accuracy on held-out points: {history.history['val_acc'][-1]:.3f}")

session.close()
