"""Turns a page into the steps that its reader would take. docs/testing.md has the conventions."""

import re
from dataclasses import dataclass

import yaml
from manual import ROOT

SUBCOMMANDS = "run|check|compile|convert|diagnose|validate|compare|sweep|report|list"

# Commands that are not run here, and why. What they name must exist all the same.
NOT_RUN = {
    r"scripts/(test|lint)\b|\.ci/run|(\.venv/bin/)?pytest |build/tests/": "they are the tests",
    r"scripts/pin\b": "test_pinned_cycles.py runs it",
    r"scripts/bench\b": "it builds another revision; test_against_baseline.py tests the rest",
    r"scripts/fuzz\b|build-fuzz/|cmake ": "it makes another build, which takes minutes",
    r"(\.venv/bin/)?python3? bench/|(build/)?wafersim_bench |.*bench/large_study": "a benchmark",
    r"pip install ": "test_installing.py builds and installs the package",
    r"\(cd build && cpack|sudo apt-get install ": "test_installed.py makes the Debian package",
    r"wafersim sweep \S+ .*--slurm": "test_sweep_on_slurm.py starts a cluster for it",
    r"tensorboard ": "a server; test_tensorboard.py reads the files with its library",
    r"prettier |ulimit ": "another program's, and only mentioned",
}

# Commands that run with `-m slow`: long ones, and the examples, which tests/python/ trains too.
SLOW = [
    r"(build/)?wafersim sweep (sram-or-pes|sparsity-io|wafers-batch)",
    r"wafersim run (lenet|fashion-mnist)$",
    r"wafersim run bert-base --set model.transformer.layers=600",
    r"python -m wafersim examples/\w+\.py$",
]

# A code span is a command if it starts with one of our programs, or with any word and a flag.
_COMMAND = re.compile(
    r"(wafersim|python3?|pytest|pip|cmake|sudo|apt(-get)?|git) |scripts/[a-z]+( |$)"
    r"|(build[\w-]*|\.venv)/\S+ |[a-z][\w./-]* --?[a-z]"
)
_WAFERSIM = re.compile(rf"(build/)?wafersim |python -m wafersim|({SUBCOMMANDS}) -")
_PLACEHOLDER = re.compile(r"(?<![\w.-])[A-Z]+(?![\w-])|…")
_COMPLETE = re.compile(
    rf"(build/)?wafersim (list|--\w+|({SUBCOMMANDS}) [^-])|python -m wafersim .*\.py"
)


@dataclass
class Save:
    line: int
    name: str
    text: str


@dataclass
class Excerpt:
    line: int
    name: str
    text: str


@dataclass
class Usage:
    """A command with parts left out, such as `wafersim run W`."""

    line: int
    text: str


@dataclass
class Command:
    line: int
    text: str
    status: int = 0
    shown: str = ""

    @property
    def is_run(self):
        return not any(re.match(pattern, self.text) for pattern in NOT_RUN)

    @property
    def is_slow(self):
        return any(re.match(pattern, self.text) for pattern in SLOW)


@dataclass
class Unknown:
    line: int
    why: str


def _commands_in(block):
    for found in re.finditer(r"^(?:.*\\\n)*.+", block.text, re.MULTILINE):
        text, _, comment = re.sub(r"\\\n\s*", "", found[0]).partition(" # ")
        status = re.match(r"exits with (\d+)", comment)
        line = block.line + block.text.count("\n", 0, found.start())
        yield Command(line, text.strip(), int(status[1]) if status else 0)


def _steps_of_yaml(block):
    keys, name = yaml.safe_load(block.text).keys(), f"example-{block.line}.yaml"
    if keys & {"model", "kernel", "traffic"}:
        command = f"wafersim run {name}"
    elif "base" in keys:
        command = f"wafersim compile iris --arch {name}"
    else:
        return [Unknown(block.line, "this is no whole workload or chip, and has no file name")]
    return [Save(block.line, name, block.text), Command(block.line, command)]


def _steps_of_block(block):
    if block.language == "sh":
        return list(_commands_in(block))
    if block.file:
        kind = Excerpt if (ROOT / block.file).is_file() else Save
        return [kind(block.line, block.file, block.text)]
    if block.language == "yaml":
        return _steps_of_yaml(block)
    if block.language == "python":
        name = f"example_{block.line}.py"
        return [Save(block.line, name, block.text), Command(block.line, f"python {name}")]
    if block.language:
        return [Unknown(block.line, f"a block of {block.language} must name its file")]
    if re.search(r"^(\$ |(build/)?wafersim |python3? |scripts/)", block.text, re.MULTILINE):
        return [Unknown(block.line, "a block of commands must be marked as sh")]
    return []  # A diagram or a formula.


def _steps_of_span(span):
    command = Command(span.line, span.text)
    if not _COMMAND.match(span.text):
        return []
    if not command.is_run:
        return [command]
    if not _WAFERSIM.match(span.text):
        return [Unknown(span.line, f"`{span.text}` is neither run nor listed in NOT_RUN")]
    if _COMPLETE.match(span.text) and not _PLACEHOLDER.search(span.text):
        return [command]
    return [Usage(span.line, span.text)]


def steps_of(page):
    steps, last = [], []
    for block in page.blocks:
        if block.language != "text":
            last = _steps_of_block(block)
            steps += last
        elif run := [step for step in last if isinstance(step, Command) and step.is_run]:
            run[-1].shown = block.text
        else:
            steps.append(Unknown(block.line, "this output follows no command that is run"))
    seen = {step.text for step in steps if isinstance(step, Command)}
    for span in page.spans:
        if span.text not in seen:
            seen.add(span.text)
            steps += _steps_of_span(span)
    return sorted(steps, key=lambda step: step.line)


def first_missing_line(shown, text):
    """The lines that are shown must come in the text, in order. `...` stands for anything."""
    lines = (" ".join(line.split()) for line in text.splitlines())
    for wanted in (" ".join(line.split()) for line in shown.splitlines()):
        pattern = ".*".join(map(re.escape, wanted.split("...")))
        if wanted not in ("", "...") and not any(re.fullmatch(pattern, line) for line in lines):
            return wanted
    return None
