"""Trains a Keras classifier on a TPU, in bfloat16.

python -m wafersim examples/tpu_keras.py
"""

import numpy as np
import tensorflow as tf

tf.keras.utils.set_random_seed(0)

# Three clouds of points.
labels = np.random.randint(3, size=1280)
points = (np.random.normal(size=(3, 8))[labels] + np.random.normal(size=(1280, 8))).astype("f")
train = tf.data.Dataset.from_tensor_slices((points[:1024], labels[:1024]))
train = train.shuffle(1024).batch(64, drop_remainder=True)

resolver = tf.distribute.cluster_resolver.TPUClusterResolver(tpu="my-tpu")
tf.config.experimental_connect_to_cluster(resolver)
tf.tpu.experimental.initialize_tpu_system(resolver)
strategy = tf.distribute.TPUStrategy(resolver)

tf.keras.mixed_precision.set_global_policy("mixed_bfloat16")
with strategy.scope():
    model = tf.keras.Sequential(
        [
            tf.keras.Input(shape=(8,)),
            tf.keras.layers.Dense(64, activation="relu"),
            tf.keras.layers.Dense(3),
            tf.keras.layers.Activation("softmax", dtype="float32"),
        ]
    )
    model.compile(tf.keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy", ["accuracy"])

history = model.fit(train, epochs=3, validation_data=(points[1024:], labels[1024:]), verbose=2)
print(f"accuracy on held-out points: {history.history['val_accuracy'][-1]:.3f}")

tf.keras.experimental.export_saved_model(model, "out/tpu_keras/saved_model")
