"""Reads the manual's Markdown: its fenced blocks, its shell lines and its prose."""

import re
from dataclasses import dataclass
from pathlib import Path

from testkit.world import REPOSITORY, SHOP

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md")), SHOP / "README.md"]

FENCE = re.compile(r"^( *)(`{3,})(\w*)[^\n`]*\n(.*?)^\1\2 *$", re.DOTALL | re.MULTILINE)
# Quoted text is matched first, so that a `#` inside it starts no comment.
COMMENT = re.compile(r"""("[^"]*"|'[^']*')|(?:^|\s+)#.*""")
GREMIO = re.compile(r"(?:^|[|&;(])\s*(?:\w+=\S*\s+)*gremio(?=$|[\s)])")


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page.relative_to(REPOSITORY)}:{self.line}"

    @property
    def commands(self):
        """The block's shell lines, without comments, and with continued lines joined."""
        lines = re.sub(r"\s*\\\n\s*", " ", self.text).splitlines()
        stripped = (COMMENT.sub(lambda match: match[1] or "", line).strip() for line in lines)
        return [line for line in stripped if line]


def blocks(*languages):
    found = []
    for page in PAGES:
        text = page.read_text()
        for match in FENCE.finditer(text):
            _indent, _fence, language, content = match.groups()
            if language in languages:
                line = text.count("\n", 0, match.start()) + 1
                found.append(Block(page, line, language, content))
    return found


def example(page, language, holding):
    """The text of the one block of docs/PAGE that has these words."""
    found = [
        block for block in blocks(language) if block.page.name == page and holding in block.text
    ]
    assert len(found) == 1, f"{page} has {len(found)} {language} blocks that hold {holding!r}"
    return found[0].text


def prose(page):
    return FENCE.sub("", page.read_text())


def starts_gremio(command):
    return GREMIO.search(command) is not None
