"""The manual's pages, and the code in them."""

from markdown_it import MarkdownIt

from tests.support import ROOT

BROUGHT_IN = {"CHANGELOG.md", "CONTRIBUTING.md"}
PAGES = [ROOT / "README.md", *sorted(page for page in (ROOT / "docs").glob("*.md") if page.name not in BROUGHT_IN)]


def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    """Each fenced block's language, the file that it stands for (the word after the language), and its text."""
    fences = (token for token in _tokens(page) if token.type == "fence")
    return [(*token.info.partition(" ")[::2], token.content) for token in fences]


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def code_spans(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    return [target for token in _inline(page) if (target := token.attrGet("href") or token.attrGet("src"))]
