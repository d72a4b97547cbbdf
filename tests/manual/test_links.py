"""Every relative link of the manual leads to a file, and every anchor to a heading."""

import re
from collections import Counter
from urllib.parse import unquote

import pytest

from pages import prose
from testkit.world import REPOSITORY

PATTERNS = ["README.md", "ARCHITECTURE.md", "docs/**/*.md", "examples/*/README.md"]
PAGES = [page for pattern in PATTERNS for page in sorted(REPOSITORY.glob(pattern))]

CODE = re.compile(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)", re.DOTALL)
LINK = re.compile(r"\]\(<?([^)\s>]+)|^\[[^\]]+\]: +(\S+)", re.MULTILINE)


def anchors(page):
    """As GitHub makes them: a repeated heading is numbered."""
    seen = Counter()
    for heading in re.findall(r"^#{1,6} +(.+?) *$", prose(page), re.MULTILINE):
        words = re.sub(r"\]\([^)]*\)", "", heading).lower()
        slug = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1


def resolves(page, link):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    if target.suffix == ".md" and target.is_file() and anchor:
        return anchor in anchors(target)
    return target.exists()


def broken(page):
    links = (inline or defined for inline, defined in LINK.findall(CODE.sub("", prose(page))))
    return [link for link in links if not re.match(r"[a-z]+:", link) and not resolves(page, link)]


def test_every_link_resolves():
    assert [
        f"{page.relative_to(REPOSITORY)}: {link}" for page in PAGES for link in broken(page)
    ] == []


def test_the_readme_links_every_page():
    readme = (REPOSITORY / "README.md").read_text()
    assert [
        page.name for page in REPOSITORY.glob("docs/*.md") if f"(docs/{page.name}" not in readme
    ] == []


@pytest.mark.parametrize("link", ["gone.md", "#gone", "page.md#gone", "#a-bc-2"])
def test_a_broken_link_is_found(tmp_path, link):
    page = tmp_path / "page.md"
    page.write_text(f"# A `b.c`\n# A `b.c`\n[`a`](#a-bc-1) `[b](code.md)` [`c`]({link})\n")
    assert broken(page) == [link]
