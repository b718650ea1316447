"""Values and gradients of each family of ops, against TensorFlow's."""

import functools

import numpy as np
import tensorflow as tf
from harness import BATCH, CHECKS, compare, reals, run_checks

IMAGE, SEQUENCE = (6, 7, 4), (5, 6)
V1 = tf.compat.v1


def case(name, function, shape=SEQUENCE, *weights, reference=None):
    """`function` gets the samples after a trained shift, then any weights of those shapes."""

    def run():
        shift, *variables = (tf.Variable(reals(*each)) for each in (shape, *weights))

        def step(x):
            y = tf.cast(
                (reference if reference and tf.executing_eagerly() else function)(
                    x + shift, *variables
                ),
                tf.float32,
            )
            return tf.reduce_mean(tf.sin(y)), y

        compare(step, [reals(BATCH, *shape)], short=name in ("shapes", "picks_by_sample"))

    CHECKS[name] = run


def joined(*functions):
    """Many cases in one model, which takes less time."""

    def function(x, *weights):
        results = [tf.cast(each(x, *weights), tf.float32) for each in functions]
        return tf.concat([tf.reshape(each, [tf.shape(x)[0], -1]) for each in results], 1)

    return function


def of_positives(function):
    return lambda x: function(tf.abs(x) + 0.5)


def of_halves(function):
    return lambda x: function(x[:, :, :3], x[:, :, 3:])


def whole(x):
    return tf.cast(x * 4, tf.int32)


M, NN = tf.math, tf.nn
case("arithmetic", joined(
    M.negative, M.sign, M.square, M.exp, M.expm1, M.erf, M.erfc, M.cos, M.sinh, M.cosh, M.floor,
    M.ceil, M.round, lambda x: M.tan(x / 8), lambda x: tf.clip_by_value(x, -0.5, 1),
    lambda x: tf.stop_gradient(x) * x, lambda x: tf.add_n([x, x, x * x]), lambda x: x**2,
    *map(of_positives, [M.log, M.log1p, M.sqrt, M.rsqrt, M.reciprocal, lambda x: 2**x]),
    *map(of_halves, [M.subtract, M.multiply, M.maximum, M.minimum, M.squared_difference]),
))  # fmt: skip
case("guarded_arithmetic", joined(*map(of_halves, [
    lambda a, b: M.divide_no_nan(a, NN.relu(M.round(b))),
    lambda a, b: M.multiply_no_nan(a, b),
    lambda a, b: M.xlogy(tf.stop_gradient(NN.relu(a)), tf.exp(b)),
    lambda a, b: M.xdivy(tf.stop_gradient(NN.relu(a)), tf.exp(b)),
])))  # fmt: skip
case("whole_numbers", joined(
    whole, lambda x: whole(x) // 3, lambda x: whole(x) % 3, lambda x: x % 0.7, lambda x: x // 0.7,
    lambda x: tf.truncatediv(whole(x), 3), lambda x: whole(x) / 3,
    lambda x: tf.cast(whole(x), bool),
))  # fmt: skip
case("activations", joined(
    NN.relu, lambda x: NN.relu6(4 * x), NN.leaky_relu, NN.elu, NN.selu, NN.sigmoid, NN.tanh,
    NN.silu,
    NN.softplus, NN.softsign, NN.gelu, lambda x: NN.gelu(x, True), NN.softmax, NN.log_softmax,
    lambda x: NN.softmax(x, 1), M.log_sigmoid, lambda x: NN.l2_normalize(x, -1), NN.crelu,
))  # fmt: skip
case("logic", joined(
    *map(of_halves, [M.less, M.less_equal, M.greater, M.greater_equal]),
    *map(of_halves, [lambda a, b: whole(a) == whole(b), lambda a, b: whole(a) != whole(b)]),
    lambda x: (x > 0) & ~(x > 1) | (x < -1), lambda x: (x > 0) ^ (x > 1), M.is_finite, M.is_nan,
    lambda x: tf.where(x > 0, x, 2 * x), lambda x: V1.where(x[:, 0, 0] > 0, x, 2 * x),
    lambda x: tf.reduce_any(x > 1, 1), lambda x: tf.reduce_all(x < 1, [1, 2]),
))  # fmt: skip
case("reductions", joined(
    lambda x: tf.reduce_sum(x, 1), lambda x: tf.reduce_mean(x, [-1, 1], True),
    lambda x: tf.reduce_max(x, -1), lambda x: tf.reduce_min(x, 1), lambda x: tf.reduce_sum(x, []),
    lambda x: tf.reduce_logsumexp(x, 2), lambda x: M.reduce_std(x, 1), lambda x: tf.norm(x, axis=2),
    lambda x: tf.argmax(x, -1), lambda x: tf.argmin(x, 1), lambda x: tf.cumsum(x, 1, True, True),
    lambda x: M.top_k(x, 2).values, lambda x: M.top_k(x, 3).indices,
    lambda x: M.in_top_k(tf.argmax(x[:, 0], 1), x[:, 1], 3),
))  # fmt: skip
case("strided_slices", joined(
    lambda x: x[:, 1], lambda x: x[:, -1, 1:-2], lambda x: x[..., ::-2], lambda x: x[:, 3:0:-1],
    lambda x: x[:, None, ..., None, -2], lambda x: x[:, -9:9:2, None], lambda x: x[..., 4:1:-2, :],
    lambda x: x[None][0, :, : tf.shape(x)[2] - 3], lambda x: tf.slice(x, [0, 1, 2], [-1, 2, -1]),
))  # fmt: skip
case("shapes", joined(
    lambda x: tf.transpose(x, [0, 2, 1]), lambda x: tf.reshape(x, [-1, 3]) * [1.0, 2, 3],
    lambda x: tf.squeeze(tf.expand_dims(x, 1), 1), lambda x: tf.tile(x, [1, 2, 3]),
    lambda x: tf.stack(tf.unstack(x, axis=1)[::-2], -1), lambda x: tf.split(x, 3, -1)[1],
    lambda x: tf.concat(tf.split(x, [1, -1, 2], 1)[::-1], 1), lambda x: tf.reverse(x, [1, -1]),
    lambda x: tf.roll(x, [2, -1], [1, 2]), lambda x: tf.repeat(x, 2, 1),
    lambda x: tf.linalg.band_part(x, 1, -1), lambda x: tf.concat([tf.ones_like(x), x], 1),
    lambda x: tf.broadcast_to(x[:, :1], tf.shape(x)), lambda x: x * tf.fill(tf.shape(x), 2.0),
    *(functools.partial(tf.pad, paddings=[[0, 0], [1, 2], [2, 0]], mode=mode, constant_values=3)
      for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")),
))  # fmt: skip
case("indices", joined(
    lambda x, w: tf.gather(x, [3, 0, 3], axis=1),
    lambda x, w: NN.embedding_lookup(w, tf.argmax(x, 2)),
    lambda x, w: tf.gather(w, tf.argmax(x, 1) % 3, axis=1)[0], lambda x, w: tf.one_hot(whole(x), 3),
    lambda x, w: tf.one_hot(whole(x), 3, 0.9, 0.1, axis=1),
    lambda x, w: tf.gather(x, tf.argmax(x, 1), batch_dims=1),
    lambda x, w: tf.gather(x, tf.argmin(x, 2), batch_dims=2),
    lambda x, w: tf.gather(x, tf.argmin(x, 2), axis=2, batch_dims=1),
    lambda x, w: tf.gather_nd(w, tf.stack([tf.argmax(x, 2), tf.argmin(x, 2) % 3], -1)),
    lambda x, w: tf.gather_nd(x, tf.argmax(x, 1)[..., None], batch_dims=1),
    lambda x, w: tf.reverse_sequence(x, tf.argmax(x[:, :, 0], 1), 1),
    lambda x, w: tf.sequence_mask(whole(x[:, 0, 0]), 5),
), SEQUENCE, (6, 3))  # fmt: skip
case("picks_by_sample", joined(
    lambda x: tf.gather_nd(x, tf.stack([tf.range(tf.shape(x)[0]), whole(x[:, 0, 0]) % 5], 1)),
    lambda x: tf.gather(
        tf.reshape(x, [-1, 6]),
        tf.reshape(whole(x[:, 0, :2]) % 5 + tf.range(tf.shape(x)[0])[:, None] * 5, [-1]),
    ),
))  # fmt: skip
case("products", joined(
    lambda x, w: x @ w, lambda x, w: tf.matmul(x[:, 0, :3], w, transpose_b=True),
    lambda x, w: tf.matmul(x, x, transpose_b=True), lambda x, w: tf.matmul(x, x, adjoint_a=True),
    lambda x, w: tf.tensordot(x, w, 1), lambda x, w: tf.einsum("...i,ij->...j", x, w),
    lambda x, w: tf.einsum("bti,bsi->bst", x, x), lambda x, w: tf.linalg.matvec(x, w[:, 0]),
    lambda x, w: NN.bias_add(x, w[:, 1]), lambda x, w: NN.bias_add(x, w[:5, 2], "NCW"),
), SEQUENCE, (6, 3))  # fmt: skip


def transposed(x, w, strides, padding, rows, columns):
    return NN.conv2d_transpose(x, w, [tf.shape(x)[0], rows, columns, 4], strides, padding)


CONVOLUTIONS = {
    "same": lambda x, w: NN.conv2d(x, w, 2, "SAME"),
    "valid": lambda x, w: NN.conv2d(x, w, [1, 2], "VALID"),
    "explicit": lambda x, w: NN.conv2d(x, w, 1, [[0, 0], [2, 0], [1, 3], [0, 0]]),
    "dilated": lambda x, w: NN.convolution(x, w, padding="SAME", dilations=2),
    "atrous": lambda x, w: NN.atrous_conv2d(x, w, 2, "VALID"),
    "depthwise": lambda x, w: NN.depthwise_conv2d(x, w, [1, 2, 2, 1], "SAME"),
    "dilated_depthwise": lambda x, w: NN.depthwise_conv2d(x, w, [1] * 4, "SAME", dilations=[2, 3]),
    "transposed_same": lambda x, w: transposed(x, w, 2, "SAME", 12, 13),
    "transposed_valid": lambda x, w: transposed(x, w, [2, 3], "VALID", 14, 21),
    "transposed_atrous": lambda x, w: NN.atrous_conv2d_transpose(x, w, tf.shape(x), 2, "SAME"),
    "1d": lambda x, w: NN.conv1d(x[:, 0], w[:, 0], 2, "SAME"),
    "dilated_1d": lambda x, w: NN.convolution(x[:, 0], w[:, 0], padding="SAME", dilations=2),
    "transposed_1d": lambda x, w: NN.conv1d_transpose(x[:, 0], w[:, 0], [tf.shape(x)[0], 14, 4], 2),
}
for name, function in CONVOLUTIONS.items():
    case(f"convolution_{name}", function, IMAGE, (3, 2, 4, 4))


def in_groups(x, w):
    parts = zip(tf.split(x, 2, -1), tf.split(w, 2, -1), strict=True)
    return tf.concat([NN.conv2d(*each, 1, "SAME") for each in parts], -1)


def channels_first(x, w, order):
    """TensorFlow may lack these on a CPU, so the reference is with the channels last."""
    strides, window = (
        ([1, 2, 1, 1], [1, 3, 2, 1]) if order == "NHWC" else ([1, 1, 2, 1], [1, 1, 3, 2])
    )
    x = x if order == "NHWC" else tf.transpose(x, [0, 3, 1, 2])
    y = NN.avg_pool2d(NN.conv2d(x, w, strides, "SAME", order), window, 1, "SAME", order)
    return y if order == "NHWC" else tf.transpose(y, [0, 2, 3, 1])


case(
    "convolution_grouped",
    lambda x, w: NN.conv2d(x, w, 1, "SAME"),
    IMAGE,
    (3, 3, 2, 6),
    reference=in_groups,
)
case(
    "convolution_channels_first",
    functools.partial(channels_first, order="NCHW"),
    IMAGE,
    (3, 2, 4, 5),
    reference=functools.partial(channels_first, order="NHWC"),
)
case("pooling", joined(
    lambda x: NN.max_pool2d(x, 3, 2, "SAME"), lambda x: NN.max_pool2d(x, 2, 2, "VALID"),
    lambda x: NN.avg_pool2d(x, 3, [2, 1], "SAME"), lambda x: NN.avg_pool1d(x[:, 0], 2, 2, "VALID"),
    lambda x: NN.pool(x, [2, 2], "MAX", dilations=[2, 2]), lambda x: NN.lrn(x, 1, 2, 0.3, 0.75),
    lambda x: NN.depth_to_space(x, 2), lambda x: NN.space_to_depth(x[:, :, :6], 2),
), IMAGE)  # fmt: skip
case("volumes", joined(
    lambda x, w: NN.conv3d(x, w, [1, 2, 1, 2, 1], "SAME"),
    lambda x, w: NN.conv2d(x, w[0], 1, "SAME"),
    lambda x, w: NN.max_pool3d(x, 2, 2, "VALID"), lambda x, w: NN.avg_pool3d(x, 3, 2, "SAME"),
    lambda x, w: tf.image.extract_patches(x[:, 0], *[[1, 2, 2, 1]] * 2, [1] * 4, "VALID"),
    lambda x, w: tf.image.extract_patches(x[:, 0], [1, 3, 2, 1], [1] * 4, [1, 1, 2, 1], "SAME"),
), (4, 5, 4, 2), (3, 2, 2, 2, 3))  # fmt: skip
case("resizing", joined(
    lambda x: tf.image.resize(x, [9, 4]), lambda x: tf.image.resize(x, [12, 10], "nearest"),
    lambda x: V1.image.resize_bilinear(x, [8, 9]),
    lambda x: V1.image.resize_bilinear(x, [8, 9], True),
    lambda x: V1.image.resize_nearest_neighbor(x, [12, 9]),
), IMAGE)  # fmt: skip


@tf.function
def doubled(x):
    tf.debugging.assert_all_finite(x, "finite")
    tf.debugging.assert_less(x, 1e9)
    return 2 * tf.ensure_shape(x, [None, 5, 6])


def looped(x):
    steps = tf.transpose(x, [1, 0, 2])
    return tf.transpose(tf.scan(lambda state, step: tf.tanh(state + step), steps), [1, 0, 2])


case("control", joined(
    doubled, tf.function(lambda x: doubled(x) + doubled(x * x)), looped,
    lambda x: tf.cond(tf.shape(x)[1] > 3, lambda: x * x, lambda: M.lgamma(x)),
    lambda x: tf.switch_case(tf.constant(1), [lambda: x, lambda: 3 * x]),
    lambda x: tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, tf.sin(y)), (0, x))[1],
    lambda x: x + tf.sin(tf.linspace(0.0, 1, tf.shape(x)[2])) + np.float32(2),
))  # fmt: skip

run_checks()
