import numpy as np
import pytest

from hippo_stdp.engine.wiring import read_delays, read_pairs, write_wiring
from hippo_stdp.models.cells import spike_source
from hippo_stdp.models.circuit import Circuit, Population, Projection


def wire(folder, size, connectivity, seed=1):
    cells = Population("cells", size, spike_source(), delay_steps=(2, 10))
    write_wiring(Circuit((cells,), (Projection("links", "cells", "cells", connectivity, 0.0),), 5e-4), seed, folder)
    return read_pairs(folder, "links")


@pytest.mark.parametrize(("size", "chance"), [(2000, 0.2), (300_000, 1e-5)])
def test_each_pair_of_distinct_cells_is_joined_independently(tmp_path, size, chance):
    pre, post = wire(tmp_path, size, chance)
    assert (pre != post).all()
    assert (np.diff(pre * size + post) > 0).all()
    mean = (size - 1) * chance
    for degrees in (np.bincount(pre, minlength=size), np.bincount(post, minlength=size)):
        assert len(degrees) == size
        assert degrees.mean() == pytest.approx(mean, abs=4 * np.sqrt(mean / size))
        assert degrees.var() == pytest.approx(mean * (1 - chance), rel=0.1)


def test_full_connectivity(tmp_path):
    assert len(wire(tmp_path, 50, 1.0)[0]) == 50 * 49


def test_delays_cover_their_range(tmp_path):
    wire(tmp_path, 500, 0.01)
    assert set(read_delays(tmp_path, "cells")) == set(range(2, 11))


def test_the_seed_decides(tmp_path):
    first, again, other = (wire(tmp_path / str(k), 100, 0.2, seed)[1] for k, seed in enumerate((1, 1, 2)))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
