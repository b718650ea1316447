"""The pages that lead through the source name only what is in it."""

import re

import pytest
from manual import PAGES, ROOT

FOLDERS = ["base", "pe", "fabric", "sim", "graph", "mapping", "session", "cli"]
# A function or a type, which may be in a class, or a constant.
NAME = re.compile(r"[a-z]+(_[a-z]+)+|k?[A-Z][a-z]\w*(::\w+)?")


@pytest.fixture(scope="module")
def sources():
    """Without comments, which may be as stale as a page."""
    files = [file for folder in FOLDERS for file in (ROOT / folder).rglob("*")]
    return [
        re.sub(r"//.*", "", file.read_text()) for file in files if file.suffix in (".h", ".cpp")
    ]


def missing_from(sources, names):
    """A member must be in one file with its class."""
    words = [set(re.findall(r"\w+", source)) for source in sources]
    return [name for name in names if not any({*name.split("::")} <= each for each in words)]


@pytest.mark.parametrize("name", ["architecture.md", "timing.md"])
def test_each_identifier_that_is_named_exists(sources, name):
    (page,) = (page for page in PAGES if page.name == name)
    names = [span.text for span in page.spans if NAME.fullmatch(span.text)]
    assert names
    assert missing_from(sources, names) == []


def test_a_name_that_is_gone_is_found_out(sources):
    gone = ["read_csv_rows", "CsvTable::copy_front"]
    assert missing_from(sources, ["read_csv_data", "CsvTable::load", *gone]) == gone
