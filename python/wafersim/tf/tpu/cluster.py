"""Stand-ins for all that would look for a TPU. None of them opens a connection."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from wafersim.tf.keras.targets import placement

DEVICE = tf.config.LogicalDevice("/job:worker/replica:0/task:0/device:TPU:0", "TPU")


@dataclass(frozen=True)
class Topology:
    """One chip, whose cores the simulator's mapper shares the work among."""

    num_tasks: int = 1
    num_tpus_per_task: int = 1
    num_hosts: int = 1
    num_cores: int = 1
    num_of_cores_per_host: int = 1
    devices: tuple[Any, ...] = (DEVICE,)
    mesh_shape = np.ones(4, np.int32)


class TPUClusterResolver:
    """Takes any name, or none."""

    task_type, task_id, environment = "worker", 0, ""

    def __init__(self, tpu: Any = None, zone: Any = None, project: Any = None, *_: Any, **__: Any):
        name = tpu[0] if isinstance(tpu, list) and tpu else tpu
        self._tpu = os.fsdecode(name or os.environ.get("TPU_NAME", "local"))
        placement.uses_tpu = True

    @classmethod
    def connect(cls, *args: Any, **kwargs: Any) -> "TPUClusterResolver":
        return cls(*args, **kwargs)

    def master(self, *_: Any, **__: Any) -> str:
        """The session of this process, since a script may open what it is given."""
        return ""

    get_master = master

    def get_job_name(self) -> str:
        return self.task_type

    def cluster_spec(self) -> Any:
        return tf.train.ClusterSpec({self.task_type: [self._tpu.removeprefix("grpc://")]})

    def num_accelerators(self, *_: Any, **__: Any) -> dict[str, int]:
        return {"TPU": 1}

    def get_tpu_system_metadata(self) -> Topology:
        return Topology()


def connect(*_: Any, **__: Any) -> None:
    placement.uses_tpu = True


def initialize_tpu_system(*_: Any, **__: Any) -> Topology:
    connect()
    return Topology()


def list_logical_devices(original: Any, device_type: str | None = None) -> list[Any]:
    is_listed = placement.uses_tpu and device_type in (None, "TPU")
    return [*original(device_type), *([DEVICE] if is_listed else [])]
