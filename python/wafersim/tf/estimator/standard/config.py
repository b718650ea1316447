"""An estimator's settings."""

import copy
import json
import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import tensorflow as tf

from wafersim.places import Place, caller

_UNSET: Any = object()
_DEFAULT_SECONDS = 600
_COUNTS = ("save_summary_steps", "save_checkpoints_steps", "keep_checkpoint_max")


def _cluster_of_environment() -> dict[str, Any]:
    try:
        return dict(json.loads(os.environ.get("TF_CONFIG") or "{}"))
    except (ValueError, TypeError) as error:
        raise ValueError(f"TF_CONFIG is not a JSON object: {error}") from None


@dataclass(eq=False)
class RunConfig:
    """A script can read the cluster of `TF_CONFIG` here, but this process does all the work."""

    model_dir: Any = None
    tf_random_seed: int | None = None
    save_summary_steps: int | None = 100
    save_checkpoints_steps: int | None = _UNSET
    save_checkpoints_secs: float | None = _UNSET
    session_config: Any = None
    keep_checkpoint_max: int | None = 5
    keep_checkpoint_every_n_hours: float = 10_000
    log_step_count_steps: int | None = 100
    train_distribute: Any = None
    device_fn: Any = None
    protocol: str | None = None
    eval_distribute: Any = None
    experimental_distribute: Any = None
    experimental_max_worker_delay_secs: float | None = None
    session_creation_timeout_secs: float = 7200
    checkpoint_save_graph_def: bool = True
    place: Place | None = field(default_factory=caller, repr=False, init=False)

    def __post_init__(self) -> None:
        if self.save_checkpoints_secs is _UNSET:
            by_time = self.save_checkpoints_steps is _UNSET
            self.save_checkpoints_secs = _DEFAULT_SECONDS if by_time else None
        if self.save_checkpoints_steps is _UNSET:
            self.save_checkpoints_steps = None
        self._validate()
        described = _cluster_of_environment()
        task = described.get("task", {})
        self.cluster_spec = tf.train.ClusterSpec(described.get("cluster", {}))
        self.task_type, self.task_id = task.get("type", "worker"), int(task.get("index", 0))
        self.master = self.evaluation_master = ""
        self.is_chief, self.num_worker_replicas, self.num_ps_replicas = True, 1, 0

    def _validate(self) -> None:
        if self.save_checkpoints_steps and self.save_checkpoints_secs:
            raise ValueError("give save_checkpoints_steps or save_checkpoints_secs, not both")
        for name in (*_COUNTS, "log_step_count_steps"):
            if (getattr(self, name) or 0) < 0:
                raise ValueError(f"{name} is {getattr(self, name)}: it cannot be negative")

    def replace(self, **changes: Any) -> Self:
        if unknown := changes.keys() - vars(self).keys():
            raise ValueError(f"a {type(self).__name__} has no {', '.join(sorted(unknown))}")
        changed = copy.copy(self)
        if changes.keys() & {"save_checkpoints_steps", "save_checkpoints_secs"}:
            changed.save_checkpoints_steps = changed.save_checkpoints_secs = None
        vars(changed).update(changes)
        changed._validate()
        return changed


class WarmStartSettings(NamedTuple):
    """The arguments of `tf.train.warm_start`."""

    ckpt_to_initialize_from: Any
    vars_to_warm_start: Any = ".*"
    var_name_to_vocab_info: Any = None
    var_name_to_prev_var_name: Any = None
