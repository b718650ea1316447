"""Runs a script as Python would, and then reports on what it simulated."""

import contextlib
import os
import runpy
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

from wafersim.errors import Error
from wafersim.native import core
from wafersim.script import run as script_run
from wafersim.script.imports import install_import_paths
from wafersim.script.options import Options, parse_options

_EXIT_NO, _EXIT_BAD_INPUT, _EXIT_INTERRUPTED = 1, 2, 130
_EXIT_OF_STATUS = {"ok": 0, "bad_input": _EXIT_BAD_INPUT, "internal_error": 3}


def _execute(options: Options) -> BaseException | None:
    """Gives what ended the script early, if anything did."""
    # The vendors' scripts are written for Keras 2.
    os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")
    sys.argv = [options.script, *options.arguments]
    sys.path[0] = str(Path(options.script).resolve().parent)
    try:
        install_import_paths()
        with contextlib.redirect_stdout(sys.stdout):  # Gives it back, should it be replaced.
            runpy.run_path(os.path.abspath(options.script), run_name="__main__")
    except SystemExit as ending:
        return ending if ending.code else None
    except BaseException as error:
        return error
    return None


def _exit_status_of(error: BaseException | None, script: str) -> int:
    """Prints what Python would have printed."""
    if error is None or isinstance(error, script_run.Stop | Error):
        return 0
    if isinstance(error, KeyboardInterrupt):
        return _EXIT_INTERRUPTED
    if isinstance(error, SystemExit):
        if isinstance(error.code, int):
            return error.code
        print(error.code, file=sys.stderr)
        return _EXIT_NO
    frames = error.__traceback__
    while frames is not None and frames.tb_frame.f_code.co_filename != script:
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)
    return _EXIT_NO


def main(words: Sequence[str]) -> int:
    options = parse_options(words)
    script = os.path.abspath(options.script)
    try:
        if options.json_out is not None:
            core.prepare_place_for(options.json_out)
        run = script_run.begin(options)
        error = _execute(options)
        if run.forgives_errors and run.excuses(error):
            error = None
        status = _exit_status_of(error, script)
        run.finish(error)
        if run.last is None and error is None:
            print("wafersim: nothing was simulated: the script uses no device", file=sys.stderr)
        if run.last is not None and options.json_out is not None:
            if status == _EXIT_INTERRUPTED:
                run.last.set_status("interrupted")
            run.last.store_as(options.json_out)
    except Error as failure:
        print(f"error: {failure}", file=sys.stderr)
        return _EXIT_BAD_INPUT
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    return status or max((_EXIT_OF_STATUS.get(each, _EXIT_NO) for each in run.statuses), default=0)
