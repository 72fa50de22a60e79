import re

import pytest

from docs.reference.generate import FOLDER, files
from tests.support.tools import REPOSITORY
from yukta.run.states import TRANSITIONS

PAGES = sorted(
    path
    for pattern in ("README.md", "docs/**/*.md", "perf/README.md", "examples/**/*.md")
    for path in REPOSITORY.glob(pattern)
)
_CODE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


def links(page):
    for target in re.findall(r"\]\(([^)\s]+)\)", _CODE.sub("", page.read_text())):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", _CODE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_is_what_the_code_gives():
    """A failure here is a change that users see. If it breaks none of them, run `make reference`."""
    for name, text in files().items():
        assert (FOLDER / name).read_text() == text, f"{name} is out of date: run `make reference`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_every_link_leads_somewhere(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(REPOSITORY.glob("docs/**/*.md")) - {path for path, _ in links(REPOSITORY / "README.md")} == set()


def test_the_diagram_of_states_is_the_table():
    lines = "".join(f"    {before} --> {after}: {why}\n" for (before, after), why in TRANSITIONS.items())
    assert f"stateDiagram-v2\n{lines}```" in (REPOSITORY / "docs/architecture.md").read_text()
