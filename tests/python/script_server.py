"""Imports a framework once, and then runs each `python -m wafersim` of the tests in a fork."""

import importlib
import json
import os
import random
import signal
import sys
import traceback

import numpy as np

SECONDS = 600


def seed():
    """A script that sets no seed starts from the same weights each time. Keras uses `random`."""
    random.seed(0)
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)


def run_in_this_process(folder, words, environment, streams):
    os.chdir(folder)
    os.environ.update(environment)
    for number, file in enumerate([os.devnull, *streams]):
        os.dup2(os.open(file, os.O_RDWR | os.O_CREAT | os.O_TRUNC), number)
    signal.alarm(SECONDS)
    seed()
    try:
        return importlib.import_module("wafersim.script.main").main(words)
    except SystemExit as ending:
        return ending.code
    except BaseException:
        traceback.print_exc()
        return 70
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def serve(modules):
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    for module in modules:
        importlib.import_module(module)
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            os._exit(run_in_this_process(*json.loads(line)))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1:])
