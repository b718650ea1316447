"""Whatever the manual points at is there, and so is whatever page the source points at."""

import re

from manual import PAGES, ROOT

FOLDERS = [
    folder
    for folder in ROOT.iterdir()
    if folder.is_dir() and not re.match(r"\.|build|out$", folder.name)
]
FILES = [file for folder in FOLDERS for file in folder.rglob("*") if file.is_file()]
BY_PATH = {page.path: page for page in PAGES}


def test_each_link_and_anchor_resolves():
    broken = [
        f"{page.name}:{line}: {target.name}#{anchor}"
        for page in PAGES
        for line, target, anchor in page.links
        if not target.exists() or (anchor and anchor not in BY_PATH[target].anchors)
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = {target for _, target, _ in PAGES[0].links}
    assert [page.name for page in PAGES[1:] if page.path not in linked] == []


def test_each_source_file_that_is_named_exists():
    """A page may leave out the first folders of a path."""
    paths = "".join(f"/{file.relative_to(ROOT)}\n" for file in FILES)
    tops = "|".join(folder.name for folder in FOLDERS)
    source = re.compile(rf"[\w/]+\.(h|cpp)|({tops})/[\w./-]*")
    missing = [
        f"{page.name}:{span.line}: {span.text}"
        for page in PAGES
        for span in page.spans
        if source.fullmatch(span.text) and f"/{span.text}" not in paths
    ]
    assert missing == []


def test_each_page_that_a_message_or_comment_names_exists():
    # The chips' files also cite the docs of other projects.
    sources = [
        file
        for file in FILES
        if file.suffix in (".h", ".cpp", ".py") or file.parent.name == "scripts"
    ]
    missing = [
        f"{file.relative_to(ROOT)}: {name}"
        for file in sources
        for name in re.findall(r"\bdocs/[\w-]+\.md", file.read_text())
        if not (ROOT / name).exists()
    ]
    assert missing == []
