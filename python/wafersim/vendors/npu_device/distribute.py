"""There is one chip, so there is nothing to distribute."""

from typing import Any


def npu_distributed_keras_optimizer_wrapper(optimizer: Any, *_: Any, **__: Any) -> Any:
    return optimizer


def shard_and_rebatch_dataset(dataset: Any, global_bs: int) -> tuple[Any, int]:
    return dataset, global_bs


def broadcast(values: Any, *_: Any, **__: Any) -> Any:
    return values


all_reduce = broadcast
