"""The manual leaves nothing out."""

import re

import pytest

import hippo_stdp as hs
from tests.manual.pages import PAGES, links
from tests.support import ROOT

DOCS = ROOT / "docs"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    local = [target.partition("#")[0] for target in links(page) if "://" not in target]
    assert [target for target in local if not (page.parent / target).exists()] == []


def test_the_gallery_has_every_figure_below_its_command():
    shown = re.findall(r"```\nhippo-stdp .+\n```\n\n!\[.*\]\(figures/(.+)\)", (DOCS / "gallery.md").read_text())
    assert sorted(shown) == sorted(figure.name for figure in (DOCS / "figures").iterdir())


def test_the_api_page_has_every_public_name():
    documented = set(re.findall(r":: (?:hippo_stdp\.)?(\w+)", (DOCS / "api.md").read_text()))
    assert set(hs.__all__) - documented == set()


def test_the_citation_and_the_changelog_are_of_this_version():
    assert f"\nversion: {hs.__version__}\n" in (ROOT / "CITATION.cff").read_text()
    assert re.search(r"^## (.+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == hs.__version__
