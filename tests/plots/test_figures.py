import matplotlib
import numpy as np
from matplotlib import pyplot


def test_the_figure_shows_the_results_own_numbers_and_leaves_the_style_alone(small_result):
    before = dict(matplotlib.rcParams)
    figure = small_result.plot()
    panels = {axes.get_title("left")[:1]: axes for axes in figure.axes}
    pyplot.close(figure)
    assert dict(matplotlib.rcParams) == before
    assert np.allclose(panels["D"].collections[0].get_offsets()[:, 1], small_result.trials.auc)
    cued = next(line for line in panels["A"].lines if line.get_label() == "cued cells")
    assert len(cued.get_xdata()) == round(small_result.trials.cue_rate_hz.sum() * 0.2 * 20)
    assert np.nanmax(panels["B"].images[0].get_array()) <= small_result.weights.w.max()
