from configparser import ConfigParser

import pytest

from hippo_stdp.errors import InputError
from hippo_stdp.io.extras import PACKAGES, optional
from tests.support import ROOT


def test_the_packages_named_are_those_of_the_extra():
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg", encoding="utf-8")
    assert {extra: tuple(setup["options.extras_require"][extra].split()) for extra in PACKAGES} == PACKAGES
    with pytest.raises(InputError, match='pip install "pynwb>=3" or, in the clone'):
        optional("an_absent_module", "nwb", "This")
