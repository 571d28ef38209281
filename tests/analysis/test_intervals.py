import math

import pytest
from scipy import stats

from hippo_stdp.analysis.intervals import estimate, paired_difference


def test_two_values_give_the_closed_form_interval():
    # With one degree of freedom t is Cauchy, and the standard error of two values is half their distance.
    margin = math.tan(math.pi * 0.475)
    assert estimate([1, math.nan, 3]) == pytest.approx((2, 2 - margin, 2 + margin, math.sqrt(2), 2))


@pytest.mark.parametrize(("values", "mean", "n"), [([4.0], 4.0, 1), ([math.nan], math.nan, 0), ([], math.nan, 0)])
def test_fewer_than_two_values_give_no_interval(values, mean, n):
    assert estimate(values) == pytest.approx((mean, math.nan, math.nan, math.nan, n), nan_ok=True)


def test_differences_use_only_seeds_that_both_sides_have():
    found = paired_difference([11, 22.5, math.nan, 41.2, 50], [10, 20, 30, 40, math.nan])
    expected = stats.ttest_rel([11, 22.5, 41.2], [10, 20, 40]).confidence_interval()
    assert (found.ci_low, found.ci_high, found.n) == pytest.approx((*expected, 3))
