"""The manual's pages, parsed: their examples, links and anchors."""

import functools
import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

_COMMENT = re.compile(r"<!--\s*(.*?)\s*-->\s*", re.DOTALL)
_FILE_NAME = re.compile(r"(?:#|<!--) ([\w./-]+\.\w+)(?: -->)?\n")


@dataclass
class Block:
    """A fenced block with the HTML comment before it. A comment that stands alone has no language."""

    place: str
    comment: str = ""
    language: str = ""
    text: str = ""

    @property
    def file_name(self):
        """The file that the block's first line names, if it does."""
        return (named := _FILE_NAME.match(self.text)) and named[1]

    def mark(self, name):
        """The value in the comment `<!-- name: value -->`, if the block has that comment."""
        found, _, value = self.comment.partition(": ")
        return value if found == name else None


@functools.cache
def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def _inline_tokens(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks(page):
    found, comment_end = [], None
    for token in _tokens(page):
        if token.type not in ("html_block", "fence", "code_block"):
            continue
        place = f"{page.name}:{token.map[0] + 1}"
        if token.type != "html_block":
            comment = found.pop().comment if token.map[0] == comment_end else ""
            found.append(Block(place, comment, token.info or "plain", token.content))
        elif comment := _COMMENT.fullmatch(token.content):
            found.append(Block(place, comment[1]))
            comment_end = token.map[1]
    return found


def links(page):
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in _inline_tokens(page))
    return [target for target in targets if target]


def code_spans(page):
    return [token.content for token in _inline_tokens(page) if token.type == "code_inline"]


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    tokens = _tokens(page)
    headings = (tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
