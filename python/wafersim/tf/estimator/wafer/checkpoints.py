"""TensorFlow's checkpoints, in a folder that this process has claimed."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import tensorflow as tf

from wafersim.errors import bad_input
from wafersim.tf.estimator.standard.failures import cause_of_failure
from wafersim.tf.estimator.standard.host import CHECKPOINT

# What the saver writes first, and then renames.
_UNFINISHED = (f"{CHECKPOINT}-*.tempstate*", f"{CHECKPOINT}-*_temp*", "checkpoint.tmp*")


def remove_unfinished(folder: str) -> None:
    """What a killed or failed save has left."""
    for path in (each for pattern in _UNFINISHED for each in Path(folder).glob(pattern)):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def save(saver: Any, session: Any, folder: str, step: int) -> str:
    """Gives its path. If it cannot be written, the error says where it went instead."""
    prefix = os.path.join(folder, CHECKPOINT)
    try:
        return str(saver.save(session, prefix, step, write_meta_graph=False))
    except tf.errors.OpError as error:
        reason = cause_of_failure(error, folder) or type(error).__name__
    remove_unfinished(folder)
    fix = "free some space, or choose a model_dir that you can write to"
    if rescued := _rescue(saver, session, step):
        fix += f", and copy the files of {rescued} there, which has the checkpoint of this step"
    raise bad_input(f"{prefix}-{step}: cannot be written: {reason}", fix)


def _rescue(saver: Any, session: Any, step: int) -> str | None:
    folder = None
    try:
        folder = tempfile.mkdtemp(prefix="wafersim-rescued-")
        # If it wrote the state, the saver would also remove the oldest in the model_dir.
        prefix = os.path.join(folder, CHECKPOINT)
        path = saver.save(session, prefix, step, write_meta_graph=False, write_state=False)
        Path(folder, "checkpoint").write_text(f'model_checkpoint_path: "{Path(path).name}"\n')
    except (OSError, tf.errors.OpError):
        if folder:
            shutil.rmtree(folder, ignore_errors=True)
        return None
    return folder
