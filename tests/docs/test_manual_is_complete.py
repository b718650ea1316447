"""Every flag and key that the code knows is in the manual. chip_test.cpp does the chips' keys."""

import re

import pytest
from manual import PAGES, ROOT
from manual_examples import SUBCOMMANDS
from manual_reader import flags_of

RESULT_PAGES = ["results", "commands", "compare", "diagnose", "importing", "reports", "studies"]


def words_in_code(pages):
    text = " ".join(code.text for page in pages for code in [*page.spans, *page.blocks])
    return set(re.findall(r"[\w-]+", text))


def literals(patterns, folders, but_not=("import",)):
    """The keys that the sources in those folders spell where one of the patterns has KEY."""
    pattern = re.compile("|".join(patterns).replace("KEY", r'"([a-z][a-z0-9_-]*)"'))
    return {
        "".join(groups): file.name
        for folder in folders
        for file in ROOT.glob(folder)
        if not set(file.relative_to(ROOT).parts) & set(but_not)
        for groups in pattern.findall(file.read_text())
    }


def missing(keys, pages):
    known = words_in_code(pages)
    return {key: file for key, file in keys.items() if key not in known}


@pytest.mark.parametrize("subcommand", [*SUBCOMMANDS.split("|"), None])
def test_each_flag_is_in_the_manual(subcommand):
    assert len(flags_of(subcommand)) >= 3
    assert flags_of(subcommand) - {"-h"} - words_in_code(PAGES) == set()


def test_each_key_of_a_workload_chip_or_study_is_in_the_manual():
    read = [
        r"(?:\.|->)(?:find|require|section|boolean|integer|number|text|choice)\(\s*KEY",
        r"\w\((?:arguments|section|keys_?),\s*KEY",
    ]
    folders = [
        "base/*.cpp",
        "graph/**/*.cpp",
        "session/workload/*.cpp",
        "session/data/*.cpp",
        "cli/study/s*.cpp",
    ]
    keys = literals(read, folders)
    assert {"kernel_size", "batch_size", "on_rule_error", "vary"} <= keys.keys()
    assert missing(keys, PAGES) == {}


def test_each_key_of_a_result_is_in_the_manual():
    written = [r"\[KEY\]", r"\{KEY,", r"put\(\w+, KEY"]
    keys = literals(written, ["session/**/json.cpp"])
    assert {"cycles_per_step", "peak_bytes_per_pe", "watts", "regressed"} <= keys.keys()
    assert missing(keys, [page for page in PAGES if page.path.stem in RESULT_PAGES]) == {}


def test_each_rule_of_a_finding_is_in_the_manual():
    sources = ["session/**/*.cpp", "session/**/*.h", "cli/**/*.cpp", "python/wafersim/*/**/*.py"]
    names = literals(["KEY"], sources)
    rules = {name: names[name] for name in names if re.fullmatch(r"\w+(-\w+)+", name)}
    assert {"steps-skipped", "does-not-fit", "static-graph", "no-hooks"} <= rules.keys()
    not_rules = {"utf-8", "site-packages", "dist-packages"}
    assert missing(rules, PAGES).keys() - not_rules == set()
