"""A cluster from the variables that Slurm sets. No name in it is ever resolved."""

import os
from typing import Any

import tensorflow as tf

from wafersim.errors import bad_input
from wafersim.tf.slurm_lists import expand_counts, expand_hosts

_LAST_PORT = 65_535
# Those of a step of `srun`, and then those of the whole job, which are all that `sbatch` sets.
_HOSTS = ("SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST", "SLURM_NODELIST")
_COUNTS = ("SLURM_STEP_TASKS_PER_NODE", "SLURM_TASKS_PER_NODE")
_TOTALS = ("SLURM_STEP_NUM_TASKS", "SLURM_NTASKS", "SLURM_NPROCS")


def _read(names: tuple[str, ...], parse: Any, default: Any) -> Any:
    name = next((name for name in names if os.environ.get(name)), None)
    try:
        return default if name is None else parse(os.environ[name].strip())
    except ValueError as error:
        cause = f"{name}={os.environ[name or ''][:80]}: {error}"
        raise bad_input(cause, "correct the variable, or ask Slurm for fewer tasks") from None


def _tasks_on_each(hosts: int) -> list[int]:
    total = _read(_TOTALS, lambda text: sum(expand_counts(text)), hosts)
    evenly = [total // hosts + (host < total % hosts) for host in range(hosts)]
    counts: list[int] = _read(_COUNTS, expand_counts, evenly)
    if len(counts) != hosts:
        raise ValueError(f"Slurm's variables name {hosts} hosts, but the tasks of {len(counts)}")
    return counts


class CSSlurmClusterResolver(tf.distribute.cluster_resolver.ClusterResolver):
    """The first task is the chief, and the others are workers. Outside Slurm there is only one."""

    def __init__(self, port_base: int = 23111) -> None:
        hosts = _read(_HOSTS, expand_hosts, ["localhost"])
        counts = _tasks_on_each(len(hosts))
        if not 0 < port_base <= _LAST_PORT + 1 - max(counts):
            raise ValueError(f"port_base is {port_base}: {max(counts)} ports must follow from it")
        self._tasks = [
            f"{host}:{port_base + task}"
            for host, count in zip(hosts, counts, strict=True)
            for task in range(count)
        ]
        rank: int = _read(("SLURM_PROCID",), int, 0)
        if not 0 <= rank < len(self._tasks):
            raise ValueError(f"SLURM_PROCID is {rank}, but there are {len(self._tasks)} tasks")
        self.task_type: str = "worker" if rank else "chief"
        self.task_id: int = max(rank - 1, 0)

    def cluster_spec(self) -> Any:
        jobs = {"chief": self._tasks[:1], "worker": self._tasks[1:]}
        return tf.train.ClusterSpec({name: tasks for name, tasks in jobs.items() if tasks})

    def get_task_info(self) -> tuple[str, int]:
        return self.task_type, self.task_id

    def master(self, *task: object, **options: object) -> str:
        """The address with which a session stays in this process."""
        return ""

    def num_accelerators(self, *task: object, **options: object) -> dict[str, int]:
        return {}
