"""Each pipeline breaks the rules that it is listed with, and no others."""

import itertools

import kit
import tensorflow as tf

from wafersim.script import run
from wafersim.script.options import Options

Dataset = tf.data.Dataset
SHORT, ENDS = "fixed-batch", "infinite-dataset"

with tf.io.TFRecordWriter("rows.tfrecord") as writer:
    for row in kit.ROWS:
        writer.write(row.tobytes())


def rows():
    return Dataset.from_tensor_slices((kit.ROWS, kit.LABELS))


def whole(dataset):
    return dataset.batch(8, drop_remainder=True)


def records(repeat):
    def parse(record):
        return tf.reshape(tf.io.decode_raw(record, tf.float32), [6]), 0

    files = Dataset.list_files("*.tfrecord")
    return files.interleave(lambda file: repeat(tf.data.TFRecordDataset(file)), 2).map(parse)


def generated(passes):
    batch = (tf.TensorSpec([64, 6]), tf.TensorSpec([64], tf.int32))
    return Dataset.from_generator(lambda: passes([(kit.ROWS, kit.LABELS)]), output_signature=batch)


def shapeless(x, y):
    return tf.numpy_function(lambda x: x, [x], tf.float32), y


CASES = [
    (lambda: whole(rows().repeat().filter(lambda x, y: y > 0)).prefetch(2), []),
    (lambda: whole(rows()).repeat().map(lambda x, y: (x * 2, y)), []),
    (lambda: whole(rows().repeat()).map(shapeless), []),
    (lambda: whole(rows().repeat().batch(5).unbatch()), []),
    (lambda: whole(records(Dataset.repeat)), []),
    (lambda: generated(itertools.cycle), []),
    (lambda: whole(Dataset.sample_from_datasets([rows().repeat(), rows()])), []),
    (lambda: whole(rows().repeat()).make_one_shot_iterator().get_next(), []),
    (lambda: rows().repeat().batch(8).prefetch(1), [SHORT]),
    (lambda: whole(rows().filter(lambda x, y: y > 0)), [ENDS]),
    (lambda: whole(rows().repeat().take(800)), [ENDS]),
    (lambda: whole(records(lambda each: each)), [ENDS]),
    (lambda: generated(iter).prefetch(1), [ENDS]),
    (lambda: whole(Dataset.zip(rows().repeat(), rows()).map(lambda a, b: a)), [ENDS]),
    (lambda: rows().repeat(3).batch(8), [SHORT, ENDS]),
]


def model_fn(features, labels, mode):
    features = tf.ensure_shape(features, [None, 6])
    return kit.model_with(tf.train.AdamOptimizer().minimize)(features, labels, mode)


tf.keras.mixed_precision.set_global_policy("mixed_float16")
for number, (pipeline, rules) in enumerate(CASES):
    checking = run.begin(Options(check=True))
    kit.estimator(model_fn).compile(lambda params, pipeline=pipeline: pipeline())
    found = [finding["rule"] for finding in checking._findings]
    assert found == rules, (number, checking._findings)
