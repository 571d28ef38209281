"""Builds the manual as a site: ``sphinx-build -W docs build/site``."""

import re
import shutil
from pathlib import Path

from sphinx.application import Sphinx

import hippo_stdp

project = "hippo_stdp"
author = copyright = "The hippo_stdp developers"
release = hippo_stdp.__version__

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinxarg.ext"]
html_theme = "furo"
html_title = f"{project} {release}"
highlight_language = "console"
default_role = "literal"
myst_heading_anchors = 3
myst_enable_extensions = ["dollarmath"]
nb_execution_mode = "off"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
autodoc_member_order = "bysource"

DOCS = Path(__file__).parent
# Sphinx reads one folder, so these are copied into it. Git ignores the copies.
BROUGHT_IN = ("notebooks", "CHANGELOG.md", "CONTRIBUTING.md")


def _bring_in(app: Sphinx) -> None:
    shutil.rmtree(DOCS / "notebooks", ignore_errors=True)
    shutil.copytree(DOCS.parent / "notebooks", DOCS / "notebooks", ignore=shutil.ignore_patterns(".*"))
    for name in BROUGHT_IN[1:]:
        shutil.copy2(DOCS.parent / name, DOCS / name)


def _relink(app: Sphinx, page: str, source: list[str]) -> None:
    """Links are written for the repository, where the copied files lie beside docs/ and not in it."""
    copied = "|".join(map(re.escape, BROUGHT_IN))
    source[0] = re.sub(r"\]\((\.\./)?docs/", r"](\1", source[0])
    if "/" not in page:
        source[0] = re.sub(rf"\]\(\.\./({copied})", r"](\1", source[0])


def _link_pages(app: Sphinx, what: str, name: str, documented: object, options: object, lines: list[str]) -> None:
    """A docstring names a page by its file."""
    lines[:] = [re.sub(r"docs/(\w+)\.md", r":doc:`/\1`", line) for line in lines]


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", _bring_in)
    app.connect("source-read", _relink)
    app.connect("autodoc-process-docstring", _link_pages)
