import numpy as np
import tensorflow as tf
from tensorflow.keras import layers

tf.keras.mixed_precision.set_global_policy("mixed_float16")
with tf.distribute.TPUStrategy().scope():
    hidden = [layers.Dense(500, "relu"), layers.Dense(300, "relu")]
    model = tf.keras.Sequential([layers.Flatten(input_shape=(28, 28)), *hidden, layers.Dense(10)])
    loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile("adam", loss, metrics=["accuracy"])

random = np.random.default_rng(0)
images, labels = random.random((59_904, 28, 28), np.float32), random.integers(10, size=59_904)
model.fit(images, labels, batch_size=256, epochs=1000)
