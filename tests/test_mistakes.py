"""A newcomer's usual mistakes in Python get a message with the remedy."""

import pytest

import hippo_stdp as hs


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (lambda: hs.Rule(equations="dx/dt = -x/tau : 1", parameters={"tau": 20}), "have no unit: tau"),
        (lambda: hs.Rule(on_post="w += w^2"), r"power with \*\*"),
        (lambda: hs.protocols.autoassoc.run(rule=hs.PairSTDP), r"as in PairSTDP\(\)"),
        (lambda: hs.Rule(on_post="w = min(w + 0.1, w_max)"), r"Use clip\("),
        (lambda: hs.Rule(on_post="w = np.maximum(w - 0.1, 0)"), r"Use clip\("),
        (lambda: hs.Rule(on_post="if w > 0.1: w += 0.1"), r"no 'if'.*int\(y > 0.1\)\*"),
        (lambda: hs.Rule(on_post="w += 0.1 if w > 0.1 else 0"), r"no 'if'.*int\(y > 0.1\)\*"),
        (lambda: hs.rule("myrule.py"), r"script, not a model file.*rule\.save"),
        (lambda: hs.rule("ca3").updated("a_plus"), "keywords or a dict"),
        (lambda: hs.rule("ca3").updated(tau_plus=20), "needs a unit"),
        (lambda: hs.protocols.autoassoc.run(model=hs.PairSTDP()), "as rule="),
        (lambda: hs.protocols.autoassoc.run(model="ca3"), "--set rule=ca3"),
        (lambda: hs.protocols.autoassoc.run(model="stable"), "Did you mean stable_ca3"),
        (lambda: hs.protocols.autoassoc.run(model="absent/stable_ca3.toml"), "as just stable_ca3"),
        (lambda: hs.protocols.autoassoc.run(rule=["ca3", hs.PairSTDP()]), r"hs\.compare"),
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
