"""A newcomer's usual mistakes in Python get a message with the remedy."""

import pytest

import hippo_stdp as hs


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (lambda: hs.Rule(equations="dx/dt = -x/tau : 1", parameters={"tau": 20}), "have no unit: tau"),
        (lambda: hs.Rule(on_post="w += w^2"), r"power with \*\*"),
        (lambda: hs.protocols.autoassoc.run(rule=hs.PairSTDP), r"as in PairSTDP\(\)"),
        (lambda: hs.bench(hs.PairSTDP(), "window"), "name comes first"),
        (lambda: hs.protocols.autoassoc.run(out="figure.PNG"), "save_figure"),
    ],
)
def test_the_message_has_the_remedy_and_a_notebook_shows_only_that(mistake, remedy):
    with pytest.raises(hs.InputError, match=remedy) as raised:
        mistake()
    (shown,) = raised.value._render_traceback_()
    assert shown.endswith(str(raised.value))


def test_setting_a_rules_value_points_to_updated():
    with pytest.raises(AttributeError, match=r"updated\(\{'a_plus'"):
        hs.PairSTDP().a_plus = 0.1
