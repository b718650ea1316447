"""The modes of a run. A Session takes the first two."""

TRAIN = "train"
EVAL = "eval"
TRAIN_AND_EVAL = "train_and_eval"
INFERENCE = "inference"


def get_modes() -> tuple[str, ...]:
    return TRAIN, EVAL, TRAIN_AND_EVAL, INFERENCE


def is_valid(mode: str) -> bool:
    return mode in get_modes()
