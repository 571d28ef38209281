import pytest

import hippo_stdp as hs
from hippo_stdp.errors import UnstableError
from tests.support import SMALL


def test_runaway_firing_stops_the_run_and_leaves_nothing(mode, tmp_path):
    settings = SMALL | {"network.efficacy": "20 mV", "rule.a_plus": 0.5, "rule.a_minus": 0, "training.sweeps": 100}
    with pytest.raises(hs.RunawayError, match=r"Runaway firing at \d s .* Lower network.efficacy"):
        hs.protocols.autoassoc.run(mode=mode, settings=settings, out=tmp_path / "out", progress=False)
    assert not list(tmp_path.iterdir())


def test_nan_stops_the_run(mode):
    rule = hs.Rule(on_post="w = clip(sqrt(w - 1), 0, 1)")
    with pytest.raises(UnstableError, match=r"became NaN or infinite by 1 s .* check the equations"):
        hs.protocols.autoassoc.run(rule, mode=mode, settings=SMALL | {"simulation.precision": "double"}, progress=False)
