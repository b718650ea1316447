"""`tf.estimator.Estimator`."""

import copy
import inspect
import operator
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from wafersim.places import caller
from wafersim.script.run import current
from wafersim.tf.estimator.standard import export, host
from wafersim.tf.estimator.standard.config import RunConfig, WarmStartSettings
from wafersim.tf.estimator.standard.host import Work
from wafersim.tf.estimator.standard.model_graph import Function, ModelGraph, call_with
from wafersim.tf.estimator.standard.spec import ModeKeys

v1 = tf.compat.v1
Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Call:
    mode: str
    input_fn: Function
    work: Work
    is_counted: bool = True  # Training was given `steps` or `max_steps`.
    use_cs: bool | None = None


class HostEstimator:
    """Runs on the host and knows no rule. Subclasses override the three `_run_` methods."""

    def __init__(
        self,
        model_fn: Function,
        model_dir: Path | None = None,
        config: RunConfig | None = None,
        params: Mapping[str, Any] | None = None,
        warm_start_from: Path | WarmStartSettings | None = None,
    ) -> None:
        _check_model_fn(model_fn)
        if config is not None and not isinstance(config, RunConfig):
            raise ValueError(f"config is a {type(config).__name__}: give a RunConfig")
        self.place = caller()
        self.given_model_fn, self.given_config = model_fn, config
        self.model_dir = _model_dir_of(model_dir, config)
        self.config = (config or RunConfig()).replace(model_dir=self.model_dir)
        self.params = {} if params is None else copy.copy(params)
        if isinstance(warm_start_from, str | os.PathLike):
            warm_start_from = WarmStartSettings(warm_start_from)
        self.warm_start_from = warm_start_from

    def train(
        self,
        input_fn: Function,
        hooks: Sequence[Any] | None = None,
        steps: int | None = None,
        max_steps: int | None = None,
        saving_listeners: Sequence[Any] | None = None,
        **where: Any,
    ) -> "HostEstimator":
        if steps is not None and max_steps is not None:
            raise ValueError("give steps or max_steps, not both")
        checkpoint = self.latest_checkpoint()
        limits = [_count("steps", steps), current().steps_left]
        if (last := _count("max_steps", max_steps)) is not None:
            done = int(tf.train.load_variable(checkpoint, "global_step")) if checkpoint else 0
            limits.append(max(last - done, 0))
        left = min((limit for limit in limits if limit is not None), default=None)
        work = Work(checkpoint, self.model_dir, left, hooks or (), saving_listeners or ())
        call = Call(ModeKeys.TRAIN, input_fn, work, bool(steps or max_steps), **where)
        if left != 0 or current().options.check:
            self._run_train(call)
        elif checkpoint and getattr(self.given_model_fn, "takes_weights_back", False):
            host.skip_training(self._build(call), checkpoint)
        return self

    def evaluate(
        self,
        input_fn: Function,
        steps: int | None = None,
        hooks: Sequence[Any] | None = None,
        checkpoint_path: Path | None = None,
        name: str | None = None,
        **where: Any,
    ) -> dict[str, Any]:
        checkpoint = self._checkpoint_or_latest(checkpoint_path)
        work = Work(checkpoint, self.eval_dir(name), _count("steps", steps), hooks or ())
        results = self._run_evaluate(Call(ModeKeys.EVAL, input_fn, work, **where))
        _store_evaluation(results, work.folder)
        return results

    def predict(
        self,
        input_fn: Function,
        predict_keys: Sequence[str] | str | None = None,
        hooks: Sequence[Any] | None = None,
        checkpoint_path: Path | None = None,
        yield_single_examples: bool = True,
        samples: int | None = None,
        **where: Any,
    ) -> Iterator[Any]:
        checkpoint = self._checkpoint_or_latest(checkpoint_path)
        work = Work(checkpoint, os.path.join(self.model_dir, "predict"), None, hooks or ())
        batches = self._run_predict(Call(ModeKeys.PREDICT, input_fn, work, **where))
        for batch in _limited(batches, _count("num_samples", samples)):
            chosen = _chosen(batch, predict_keys)
            yield from _examples_of(chosen) if yield_single_examples else [chosen]

    def export_saved_model(
        self,
        export_dir_base: Path,
        serving_input_receiver_fn: Function,
        assets_extra: None = None,
        as_text: bool = False,
        checkpoint_path: Path | None = None,
    ) -> bytes:
        if assets_extra:
            raise ValueError("wafersim does not export assets_extra: copy the files afterwards")
        model = ModelGraph(ModeKeys.PREDICT, self.config, self.params)
        with model.graph.as_default():
            receiver = serving_input_receiver_fn()
        model.features = receiver.features
        model.add_model(self.given_model_fn)
        checkpoint = os.fspath(checkpoint_path or self._trained())
        return export.store(model, receiver, checkpoint, os.fspath(export_dir_base), as_text)

    export_savedmodel = export_saved_model

    def model_fn(self, features: Any, labels: Any, mode: str, config: RunConfig) -> Any:
        offered = {"features": features, "labels": labels, "mode": mode, "config": config}
        return call_with(self.given_model_fn, {**offered, "params": self.params})

    def eval_dir(self, name: str | None = None) -> str:
        return os.path.join(self.model_dir, f"eval_{name}" if name else "eval")

    def latest_checkpoint(self) -> str | None:
        found: str | None = tf.train.latest_checkpoint(self.model_dir)
        return found

    def get_variable_names(self) -> list[str]:
        return [name for name, _ in tf.train.list_variables(self._trained())]

    def get_variable_value(self, name: str) -> Any:
        return tf.train.load_variable(self._trained(), name)

    def warm_start(self, model: ModelGraph, work: Work) -> None:
        if work.checkpoint is None and (settings := self.warm_start_from) is not None:
            with model.graph.as_default():
                v1.train.warm_start(os.fspath(settings[0]), *settings[1:])

    def _run_train(self, call: Call) -> None:
        host.train(self._build(call), call.work)

    def _run_evaluate(self, call: Call) -> dict[str, Any]:
        return host.evaluate(self._build(call), call.work)

    def _run_predict(self, call: Call) -> Iterator[Any]:
        return host.predict(self._build(call), call.work)

    def _build(self, call: Call) -> ModelGraph:
        model = ModelGraph(call.mode, self.config, self.params)
        model.add_inputs(call.input_fn)
        model.add_model(self.given_model_fn)
        self.warm_start(model, call.work)
        return model

    def _checkpoint_or_latest(self, given: Path | None) -> str | None:
        found = os.fspath(given) if given else self.latest_checkpoint()
        if found is None and self.warm_start_from is None:
            v1.logging.warning("%s has no checkpoint, so the weights are new.", self.model_dir)
        return found

    def _trained(self) -> str:
        if (checkpoint := self.latest_checkpoint()) is None:
            raise ValueError(f"{self.model_dir} has no checkpoint: train first")
        return checkpoint


def _check_model_fn(model_fn: Function) -> None:
    if not callable(model_fn):
        raise ValueError(f"model_fn is {model_fn!r}: give a function")
    if "features" not in inspect.signature(model_fn).parameters:
        raise ValueError("model_fn has no argument `features`: give it (features, labels, mode)")


def _model_dir_of(given: Path | None, config: RunConfig | None) -> str:
    if not isinstance(given, str | os.PathLike | None):
        raise ValueError(f"model_dir is a {type(given).__name__}: pass the others by their names")
    named = {os.fspath(each) for each in (given, config and config.model_dir) if each}
    if len(named) > 1:
        raise ValueError(f"the estimator and its config differ in model_dir: {sorted(named)}")
    if named:
        return named.pop()
    made = tempfile.mkdtemp()
    v1.logging.warning("There is no model_dir, so the files go to %s.", made)
    return made


def _count(name: str, given: Any) -> int | None:
    if given is not None and given <= 0:
        raise ValueError(f"{name} is {given}: it must be above 0")
    return given and (int(np.ceil(given)) if isinstance(given, float) else operator.index(given))


def _store_evaluation(results: Mapping[str, Any], folder: str) -> None:
    step = int(results["global_step"])
    numbers = {
        name: float(value)
        for name, value in results.items()
        if isinstance(value, np.number | float) and name != "global_step"
    }
    v1.logging.info("Evaluated at step %d: %s", step, numbers)
    points = [v1.Summary.Value(tag=name, simple_value=each) for name, each in numbers.items()]
    with tf.Graph().as_default():
        writer = v1.summary.FileWriterCache.get(folder)
    writer.add_summary(v1.Summary(value=points), step)
    writer.flush()


def _limited(batches: Iterator[Any], samples: int | None) -> Iterator[Any]:
    for batch in batches:
        if samples is None:
            yield batch
            continue
        left = slice(samples)
        yield tf.nest.map_structure(lambda x, left=left: x[left] if np.ndim(x) else x, batch)
        samples -= max(len(x) if np.ndim(x) else 1 for x in tf.nest.flatten(batch))
        if samples <= 0:
            return


def _chosen(batch: Any, keys: Sequence[str] | str | None) -> Any:
    if not keys:
        return batch
    if not isinstance(batch, Mapping):
        raise ValueError("predict_keys needs predictions that are a dict")
    wanted = [keys] if isinstance(keys, str) else keys
    if chosen := {key: value for key, value in batch.items() if key in wanted}:
        return chosen
    raise ValueError(f"predict_keys has none of the predictions, which are {list(batch)}")


def _examples_of(batch: Any) -> Iterator[Any]:
    parts = tf.nest.flatten(batch)
    if len({np.shape(part)[:1] for part in parts}) > 1 or np.ndim(parts[0]) == 0:
        raise ValueError("the predictions differ in length: pass yield_single_examples=False")
    return (tf.nest.pack_sequence_as(batch, list(row)) for row in zip(*parts, strict=True))
