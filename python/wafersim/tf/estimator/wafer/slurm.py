"""A cluster from the variables that Slurm sets. No name in it is ever resolved."""

import math
import os
import re
from itertools import product
from typing import Any

import tensorflow as tf

from wafersim.errors import bad_input

_MOST_TASKS = 65_536
_LAST_PORT = 65_535
# Those of a step of `srun`, and then those of the whole job, which are all that `sbatch` sets.
_HOSTS = ("SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST", "SLURM_NODELIST")
_COUNTS = ("SLURM_STEP_TASKS_PER_NODE", "SLURM_TASKS_PER_NODE")
_TOTALS = ("SLURM_STEP_NUM_TASKS", "SLURM_NTASKS", "SLURM_NPROCS")

_RANGE = r"\d{1,18}(?:-\d{1,18})?"
_HOST = rf"(?:[\w.-]|\[{_RANGE}(?:,{_RANGE})*\])+"


def _require_few(count: int) -> None:
    if count > _MOST_TASKS:
        raise ValueError(f"it names more than {_MOST_TASKS:,}")


def _numbers(ranges: str) -> list[str]:
    """The lower bound's zeros pad them all."""
    numbers: list[str] = []
    for each in ranges.split(","):
        low, _, high = each.partition("-")
        first, last = int(low), int(high or low)
        if last < first:
            raise ValueError(f"the range {each} runs backwards")
        _require_few(len(numbers) + last - first + 1)
        numbers += [str(number).zfill(len(low)) for number in range(first, last + 1)]
    return numbers


def expand_hosts(text: str) -> list[str]:
    """Such as `login,node[01-03,7]` or `rack[0-1]_blade[0-3]`."""
    if not re.fullmatch(rf"{_HOST}(?:[, ]{_HOST})*", text):
        raise ValueError("it is no list of hosts, such as node[01-03,7]")
    hosts: list[str] = []
    for pattern in re.findall(_HOST, text):
        parts = re.split(r"[][]", pattern)
        choices = [_numbers(part) if place % 2 else [part] for place, part in enumerate(parts)]
        _require_few(len(hosts) + math.prod(map(len, choices)))
        hosts += map("".join, product(*choices))
    return hosts


def expand_counts(text: str) -> list[int]:
    """`2(x3),1` is two tasks on each of three hosts, and one on the fourth."""
    counts: list[int] = []
    for each in text.split(","):
        if not (run := re.fullmatch(r"(\d{1,9})(?:\(x(\d{1,9})\))?", each)):
            raise ValueError("it is no list of counts, such as 2(x3),1")
        count, hosts = int(run[1]), int(run[2] or 1)
        _require_few(sum(counts) + max(count, 1) * hosts)
        counts += [count] * hosts
    return counts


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
