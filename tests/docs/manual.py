"""Reads the README and docs/ as their blocks, code spans, links and headings."""

import re
import textwrap
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

_FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
_SPAN = re.compile(r"`([^`]+)`")


@dataclass
class Code:
    """A fenced block, or a code span, whose language is None."""

    line: int
    text: str
    language: str | None = None
    lead_in: str = ""  # The prose since the block before.

    @property
    def file(self):
        """The file that the block is, or is part of, if its lead-in ends in "`name.ext`:"."""
        named = re.search(r"`([\w./-]+\.\w+)`:\s*\Z", self.lead_in)
        return named and named[1]


class Page:
    def __init__(self, path):
        self.path = path
        self.name = path.name
        self.text = path.read_text()

    def line_at(self, offset):
        return self.text.count("\n", 0, offset) + 1

    @cached_property
    def prose(self):
        """The text with its blocks blanked out, so that offsets stay the same."""
        return _FENCE.sub(lambda block: re.sub(r".", " ", block[0]), self.text)

    @cached_property
    def blocks(self):
        blocks, start = [], 0
        for found in _FENCE.finditer(self.text):
            line, lead_in = self.line_at(found.start(3)), self.text[start : found.start()]
            blocks.append(Code(line, textwrap.dedent(found[3]), found[2], lead_in))
            start = found.end()
        return blocks

    @cached_property
    def spans(self):
        return [
            Code(self.line_at(found.start()), " ".join(found[1].replace(r"\|", "|").split()))
            for found in _SPAN.finditer(self.prose)
        ]

    @cached_property
    def links(self):
        """Each relative link, as its line, the file that it leads to and its anchor or ""."""
        return [
            (
                self.line_at(link.start()),
                (self.path.parent / (link[1] or self.name)).resolve(),
                link[2],
            )
            for link in re.finditer(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", self.prose)
        ]

    @cached_property
    def anchors(self):
        """As GitHub makes them of the headings."""
        anchors = set()
        for heading in re.findall(r"^#+ (.*)", self.prose, re.MULTILINE):
            anchor = first = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            repeats = 0
            while anchor in anchors:
                repeats += 1
                anchor = f"{first}-{repeats}"
            anchors.add(anchor)
        return anchors


PAGES = [Page(path) for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]]
