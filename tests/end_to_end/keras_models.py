"""Tiny models that Keras 2 and Keras 3 can both build. `k` is the one or the other."""

import numpy as np
import tensorflow as tf


def is_keras_3(k):
    return k.__name__ == "keras"


def perceptron(k):
    layers = k.layers
    stack = [
        k.Input((6,)),
        layers.Normalization(),
        layers.Normalization(mean=np.linspace(-1, 1, 6), variance=np.linspace(1, 2, 6)),
        layers.GaussianNoise(0.1),
        layers.Dense(8, activation=layers.LeakyReLU(0.1)),
        layers.PReLU(),
        layers.GaussianDropout(0.1),
        layers.AlphaDropout(0.1),
        layers.Dense(8, activation="mish", kernel_constraint=k.constraints.MaxNorm()),
        layers.Dense(8, activation="hard_sigmoid", use_bias=False),
        layers.RepeatVector(3),
        layers.TimeDistributed(layers.Dense(4, activation="exponential")),
        layers.EinsumDense("abc,cde->abde", (3, 2, 3), bias_axes="d", activation="swish"),
        layers.EinsumDense("...x,xy->...y", 5, bias_axes="y"),
        layers.TimeDistributed(layers.Flatten()),
        layers.UnitNormalization(),
        layers.Identity(),
        layers.Activation("linear"),
        layers.Flatten(),
        layers.Dense(3, name="loss"),
    ]
    return k.Sequential(stack)


def convolutional(k):
    layers = k.layers
    image = k.Input((10, 9, 3))
    x = layers.Rescaling([0.5, 1, 2], offset=-0.25)(image)
    x = layers.RandomRotation(0.1)(layers.RandomFlip()(x))
    x = layers.Resizing(14, 12)(layers.CenterCrop(7, 6)(x))
    x = layers.ZeroPadding2D(((0, 1), (0, 1)))(x)
    x = layers.Conv2D(4, 3, strides=2, name="stem/conv" if not is_keras_3(k) else "stem.conv")(x)
    x = layers.ReLU(6.0)(layers.BatchNormalization(scale=False)(x))
    x = layers.DepthwiseConv2D((3, 1), padding="same", depth_multiplier=2)(x)
    gate = layers.Conv2D(8, 1, activation="sigmoid")(
        layers.GlobalAveragePooling2D(keepdims=True)(x)
    )
    x = layers.Dropout(0.2, noise_shape=(None, 1, 1, 1))(layers.Multiply()([x, gate]))
    x = layers.SpatialDropout2D(0.1)(layers.PReLU(shared_axes=[1, 2])(x))
    pooled = layers.AveragePooling2D(3, strides=1, padding="same")(x)
    x = layers.Concatenate()([layers.SeparableConv2D(4, 3, padding="same")(x), pooled])
    x = layers.Conv2DTranspose(4, 3, strides=2, padding="same")(layers.MaxPooling2D()(x))
    x = layers.Cropping2D(((1, 0), (0, 2)))(layers.UpSampling2D((1, 2))(x))
    x = layers.Reshape((-1, 4))(layers.GroupNormalization(2)(x))
    x = layers.Conv1D(3, 2, padding="causal", dilation_rate=2)(x)
    return k.Model(image, layers.Softmax(axis=1)(layers.Permute((2, 1))(x)))


def channels_first(k):
    layers, first = k.layers, {"data_format": "channels_first"}
    stack = [
        k.Input((3, 4, 5)),
        layers.ZeroPadding2D((1, 2), **first),
        layers.UpSampling2D(2, **first),
        layers.BatchNormalization(axis=1),
        layers.SpatialDropout2D(0.1, **first),
        layers.Cropping2D(((4, 3), (7, 6)), **first),
        layers.Flatten(**first),
        layers.Dense(3),
    ]
    return k.Sequential(stack)


def nested(k):
    """Equal names in two models, a partly frozen one, and a model and a layer used twice."""
    layers = k.layers

    def tower(name):
        x = k.Input((5,))
        frozen = layers.Dense(5, name="frozen", trainable=False)
        y = layers.Dense(5, name="last")(layers.BatchNormalization(name="norm")(frozen(x)))
        return k.Model(x, y, name=name)

    left, right = k.Input((5,), name="left"), k.Input((5,), name="right")
    twin, other = tower("twin"), tower("other")
    inner = k.Sequential([layers.Dense(5), layers.Dropout(0.5)])
    shared = layers.Dense(5, activation="tanh")
    a = inner(twin(shared(left)))
    b = twin(shared(shared(inner(other(right, training=False)))))
    return k.Model([right, left], [layers.Dot(1, normalize=True)([a, b]), b, a])


def shared_across_models(k):
    shared = k.layers.Dense(4)
    x, y = k.Input((4,), name="b"), k.Input((4,), name="a")
    z = k.Input((4,))
    inner = k.Model(z, k.layers.Dense(4)(shared(z)))
    joined = k.layers.Dense(2)(k.layers.Subtract()([shared(inner(x)), y]))
    return k.Model([x, y], joined)


def attention(k):
    layers = k.layers
    tokens, memory = k.Input((6,), dtype="int32"), k.Input((4, 5))
    allowed = k.Input((6, 4), dtype="bool")
    x = layers.Embedding(9, 8)(tokens)
    x = layers.MultiHeadAttention(2, 3, value_dim=4, dropout=0.1)(x, x, use_causal_mask=True)
    cross = layers.MultiHeadAttention(2, 4, use_bias=False)
    x = layers.LayerNormalization()(cross(query=x, value=memory, attention_mask=allowed))
    x = layers.Attention(use_scale=True)([x, layers.Dense(8)(memory)])
    if is_keras_3(k):
        x = layers.RMSNormalization()(layers.GroupQueryAttention(3, 4, 2)(x, x))
    mean = layers.GlobalAveragePooling1D()(layers.Embedding(9, 8, mask_zero=True)(tokens))
    return k.Model([tokens, memory, allowed], layers.Dot((2, 1))([x, mean]))


def operations(k):
    ops = k.ops if is_keras_3(k) else tf
    mean, join = (ops.mean, ops.concatenate) if is_keras_3(k) else (tf.reduce_mean, tf.concat)
    x = k.Input((4, 6))
    y = k.layers.Dense(6)(x)
    y = (2.0 - y * np.linspace(-1, 1, 6, dtype="float32") + -3) / (1 + ops.square(x))
    y = ops.transpose(ops.reshape(y, (-1, 2, 12)), (0, 2, 1))
    y = ops.nn.gelu(join([y[:, 2:7:2], mean(y, axis=1, keepdims=True)], axis=1))
    y = ops.cast(ops.squeeze(ops.expand_dims(y, -1), -1), "float32")
    y = ops.matmul(ops.nn.softmax(y), ops.nn.relu6(y[:, -2:]))
    return k.Model(x, y[..., 1, None, :] if is_keras_3(k) else y[:, 1, None])


def resized(k):
    layers = k.layers
    image = k.Input((11, 9, 2))
    ways = [
        layers.Resizing(4, 6),
        layers.Resizing(4, 6, "nearest"),
        layers.Resizing(15, 4, "bicubic"),
        layers.Resizing(4, 6, crop_to_aspect_ratio=True),
        layers.CenterCrop(12, 7),
        layers.UpSampling2D((2, 3), interpolation="bicubic"),
    ]
    if is_keras_3(k):
        ways += [layers.Resizing(4, 6, how, antialias=True) for how in ("bilinear", "bicubic")]
    else:
        ways.append(layers.RandomCrop(6, 4))  # Against its own manual, Keras 3's does nothing.
    return k.Model(image, [way(image) for way in ways])


def video(k):
    layers, ops = k.layers, k.ops if is_keras_3(k) else tf
    frames, kind = k.Input((3, 4, 4, 1)), k.Input((), dtype="int32")
    x = layers.TimeDistributed(layers.Conv2D(4, 2))(frames)
    x = layers.TimeDistributed(layers.GlobalMaxPooling2D())(layers.Softmax(axis=[2, 3])(x))
    x, _ = layers.MultiHeadAttention(2, 3)(x, x * 9, return_attention_scores=True)
    first, rest = ops.split(x[:, ::-1, 3::-1], [1] if is_keras_3(k) else [1, 3], axis=2)
    x = layers.Flatten()(first * rest + ops.round(frames[:, :, 0, :3, 0]) % 2)
    x = layers.Concatenate()([x, layers.Embedding(5, 2)(kind)])
    return k.Model([frames, kind], layers.Dense(3, activation=tf.nn.log_softmax)(x))


MODELS = [
    resized,
    video,
    perceptron,
    convolutional,
    channels_first,
    nested,
    shared_across_models,
    attention,
    operations,
]
