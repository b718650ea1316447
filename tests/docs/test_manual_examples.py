"""Every command and example in the README and docs/ does what its page says."""

import functools
import json
import re
import shlex

import pytest
from manual import PAGES, ROOT, Page
from manual_examples import (
    NOT_RUN,
    SLOW,
    SUBCOMMANDS,
    Command,
    Excerpt,
    Save,
    Unknown,
    Usage,
    first_missing_line,
    steps_of,
)
from manual_reader import Reader, flags_of

STEPS = {page.name: steps_of(page) for page in PAGES}


def steps(kind):
    return [(name, step) for name in STEPS for step in STEPS[name] if isinstance(step, kind)]


@pytest.fixture(scope="session")
def own_files(tmp_path_factory):
    return tmp_path_factory.mktemp("own-files")


@pytest.fixture
def reader(tmp_path, own_files):
    return Reader(tmp_path, own_files)


def complaints(reader, page_steps, is_chosen):
    found = []
    for step in page_steps:
        if isinstance(step, Save):
            reader.save(step.name, step.text)
        elif isinstance(step, Command) and is_chosen(step):
            found.append(reader.complaint_about(step))
    return [complaint for complaint in found if complaint]


def is_quick(command):
    return command.is_run and not command.is_slow


@pytest.mark.parametrize("page", sorted({name for name, step in steps(Command) if is_quick(step)}))
def test_a_page_can_be_followed_from_top_to_bottom(reader, page):
    if found := complaints(reader, STEPS[page], is_quick):
        pytest.fail("\n".join(found), pytrace=False)


SLOW_COMMANDS = {
    step.text.removeprefix("build/"): (name, step) for name, step in steps(Command) if step.is_slow
}


@pytest.mark.slow
@pytest.mark.parametrize("text", SLOW_COMMANDS)
def test_a_long_command_works(reader, text):
    page, command = SLOW_COMMANDS[text]
    assert complaints(reader, STEPS[page], lambda step: step is command) == []


def test_no_example_is_passed_over():
    assert [f"{name}:{step.line}: {step.why}" for name, step in steps(Unknown)] == []
    unused = [
        f"{name}: {saved.name}"
        for name, saved in steps(Save)
        if not any(
            saved.name.split("/")[0] in step.text
            for step in STEPS[name]
            if step is not saved and isinstance(step, Save | Command)
        )
    ]
    assert unused == []


def test_each_exception_is_still_needed():
    texts = [step.text for _, step in steps(Command)]
    assert [p for p in [*NOT_RUN, *SLOW] if not any(re.match(p, text) for text in texts)] == []


def test_an_excerpt_is_in_its_file():
    missing = {
        f"{name}:{step.line}": first_missing_line(step.text, (ROOT / step.name).read_text())
        for name, step in steps(Excerpt)
    }
    assert {place: line for place, line in missing.items() if line} == {}


def test_a_command_with_placeholders_has_real_flags():
    unknown = []
    for name, step in steps(Usage | Command):
        words = r"python -m wafersim|(?:(?:build/)?wafersim )?(" + SUBCOMMANDS + r")\b"
        if command := re.match(words, step.text):
            flags = set(
                re.findall(r"(?<= )--?[a-z][\w-]*", step.text[command.end() :].split(".py")[0])
            )
            unknown += [f"{name}:{step.line}: {flag}" for flag in flags - flags_of(command[1])]
        elif isinstance(step, Usage):
            unknown.append(f"{name}:{step.line}: {step.text}")
    assert unknown == []


@functools.cache
def text_of(pattern):
    return "".join(file.read_text() for file in ROOT.glob(pattern))


def test_a_command_that_is_not_run_names_things_that_exist():
    presets = json.loads((ROOT / "CMakePresets.json").read_text())
    exists_after = {
        "--preset": lambda name: any(name == each["name"] for each in presets["configurePresets"]),
        "-k": lambda name: name in text_of("tests/**/test_*.py"),
    }
    missing = []
    for name, step in steps(Command):
        if step.is_run:
            continue
        words = shlex.split(step.text)
        for before, word in zip(["", *words], words, strict=False):
            is_path = word.startswith(("scripts/", "tests/", "bench/"))
            is_there = (
                (ROOT / word).exists()
                if is_path
                else exists_after.get(before, lambda _: True)(word)
            )
            if not is_there:
                missing.append(f"{name}:{step.line}: {word}")
    assert missing == []


def test_a_wrong_page_is_found_out(reader, tmp_path):
    fence = "```"
    (tmp_path / "wrong.md").write_text(
        f"{fence}sh\nwafersim check iris --precision float32\nwafersim list\n{fence}\n\n"
        f"{fence}text\nchips\nworkloads\n{fence}\n\n"
        "Then `wafersim check irises`, and `make -j2`.\n"
    )
    page_steps = steps_of(Page(tmp_path / "wrong.md"))
    assert [found.split(":\n")[0] for found in complaints(reader, page_steps, is_quick)] == [
        "line 2: `wafersim check iris --precision float32` exits with 1, not 0",
        "line 3: `wafersim list` does not print `workloads`",
        "line 11: `wafersim check irises` exits with 2, not 0",
    ]
    assert [step.line for step in page_steps if isinstance(step, Unknown)] == [11]
