"""A script's `input_fn` and `model_fn`, called in a graph of their own."""

import inspect
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any
from unittest import mock

import tensorflow as tf
from tf_keras.src import backend

from wafersim.tf.estimator.standard.config import RunConfig
from wafersim.tf.estimator.standard.spec import EstimatorSpec, ModeKeys
from wafersim.tf.estimator.walk import Tensor, Variable, writes_to

v1 = tf.compat.v1
Function = Callable[..., Any]

# Keys of collections. Not being text, they are left out of a stored graph.
AFTER_TRAINING = object()  # Functions, which get the session once training has ended.
_ITERATORS = object()


def call_with(function: Function, offered: Mapping[str, Any]) -> Any:
    """Passes those that it names, and has not been given by `functools.partial`."""
    named = inspect.signature(function).parameters.keys() - getattr(function, "keywords", {})
    return function(**{name: each for name, each in offered.items() if name in named})


def required_arguments(function: Function) -> list[str]:
    return [
        name
        for name, each in inspect.signature(function).parameters.items()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


@contextmanager
def _keras_seeded(seed: int | None) -> Iterator[None]:
    """Keras's initializers used to follow the graph's seed."""
    before = getattr(backend._SEED_GENERATOR, "generator", None)
    backend._SEED_GENERATOR.generator = before if seed is None else random.Random(seed)
    try:
        yield
    finally:
        backend._SEED_GENERATOR.generator = before


def _keras_3_counting_anew() -> AbstractContextManager[Any]:
    """Keras 2 numbers its layers within each graph, and checkpoints go by those names."""
    state = sys.modules.get("keras.src.backend.common.global_state")
    if state is None:
        return nullcontext()
    return mock.patch.object(state.GLOBAL_STATE_TRACKER, "object_name_uids", None, create=True)


class ModelGraph:
    """`add_inputs`, and then `add_model`."""

    spec: EstimatorSpec

    def __init__(self, mode: str, config: RunConfig, params: Mapping[str, Any]) -> None:
        self.mode, self.config, self.params = mode, config, params
        self.features: Any = None
        self.labels: Any = None
        self.metrics: dict[str, tuple[Tensor, Any]] = {}  # Each one's value and update.
        self.graph = tf.Graph()
        self.graph.seed = config.tf_random_seed
        with self.graph.as_default():
            v1.get_variable_scope().set_use_resource(True)
            self.global_step = v1.train.get_or_create_global_step()

    def add_inputs(self, input_fn: Function) -> None:
        with self.graph.as_default():
            given = call_with(input_fn, self._offered())
            if isinstance(given, tf.data.Dataset):
                iterator = v1.data.make_initializable_iterator(given)
                v1.add_to_collection(_ITERATORS, iterator.initializer)
                given = iterator.get_next()
        if given is None:
            raise ValueError("input_fn returned None: return a tf.data.Dataset")
        is_pair = isinstance(given, tuple | list)
        if is_pair and len(given) != 2:
            raise ValueError(f"input_fn gives {len(given)} things: give (features, labels)")
        self.features, self.labels = given if is_pair else (given, None)
        if self.mode == ModeKeys.PREDICT:
            self.labels = None

    def add_model(self, model_fn: Function) -> None:
        offered = {"features": self.features, "labels": self.labels, **self._offered()}
        with (
            self.graph.as_default(),
            _keras_seeded(self.config.tf_random_seed),
            _keras_3_counting_anew(),
        ):
            self.spec = call_with(model_fn, offered)
            if not isinstance(self.spec, EstimatorSpec):
                kind = type(self.spec).__name__
                raise ValueError(f"model_fn returned a {kind}: return an EstimatorSpec")
            if self.mode == ModeKeys.EVAL:
                self.metrics = {
                    name: _value_and_update(name, metric)
                    for name, metric in self.spec.make_metrics().items()
                }

    @property
    def inputs(self) -> list[Tensor]:
        parts = tf.nest.flatten((self.features, self.labels), expand_composites=True)
        return [part for part in parts if tf.is_tensor(part)]

    @property
    def predictions(self) -> list[Tensor]:
        return list(tf.nest.flatten(self.spec.predictions))

    @property
    def variables(self) -> list[Variable]:
        """Those that a checkpoint holds."""
        return list(self.graph.get_collection(v1.GraphKeys.GLOBAL_VARIABLES))

    def scaffold(self) -> Any:
        """It initializes the data's iterator too, after the tables that this may use."""
        given = self.spec.scaffold or v1.train.Scaffold()
        with self.graph.as_default():
            first = given.local_init_op or v1.train.Scaffold.default_local_init_op()
            for iterator in v1.get_collection(_ITERATORS):
                iterator._add_control_input(first)
            saver = given.saver or v1.train.Saver(
                max_to_keep=self.config.keep_checkpoint_max,
                keep_checkpoint_every_n_hours=self.config.keep_checkpoint_every_n_hours,
                save_relative_paths=True,
            )
            last = tf.group(first, *v1.get_collection(_ITERATORS))
            return v1.train.Scaffold(local_init_op=last, saver=saver, copy_from_scaffold=given)

    def creator(self, scaffold: Any, checkpoint: str | None) -> Any:
        """Of a session in this process, whatever `TF_CONFIG` says."""
        return v1.train.ChiefSessionCreator(
            scaffold, config=self.config.session_config, checkpoint_filename_with_path=checkpoint
        )

    def after_training(self, session: Any) -> None:
        for function in self.graph.get_collection(AFTER_TRAINING):
            function(session)

    def _offered(self) -> dict[str, Any]:
        return {"mode": self.mode, "params": self.params, "config": self.config}


def _value_and_update(name: str, metric: Any) -> tuple[Tensor, Any]:
    if name in ("loss", "global_step"):
        raise ValueError(f"a metric is named '{name}', which `evaluate` gives itself: rename it")
    if isinstance(metric, tf.keras.metrics.Metric):
        for variable in metric.variables:
            v1.add_to_collection(v1.GraphKeys.LOCAL_VARIABLES, variable)
        return metric.result(), tf.group(writes_to(metric.variables))
    if not isinstance(metric, tuple | list) or len(metric) != 2:
        raise TypeError(f"the metric '{name}' is neither (value, update_op) nor one of Keras's")
    return metric[0], metric[1]
