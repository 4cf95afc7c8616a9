import itertools

import numpy as np
import pytest

from skerry import Binary, Bits, Gray, Integers, Permutations, Reals, Segments, SkerryError
from skerry.problems.compiled.bitwise import pack, unpack


def test_neighbouring_gray_numbers_differ_by_one_bit_and_binary_ones_count():
    numbers = np.arange(16)[:, None]
    gray = unpack(Segments(Gray(0, 15, whole=True)).encode(numbers), 4)
    assert (gray[1:] != gray[:-1]).sum(axis=1).tolist() == [1] * 15
    assert (unpack(Segments(Binary(0, 15, whole=True)).encode(numbers), 4) @ [8, 4, 2, 1]).tolist() == list(range(16))


def test_mixed_segments_reach_their_bounds_and_nothing_beyond():
    space = Segments(Bits(1), Gray(-5, 5, bits=3), Binary(2, 6, whole=True))
    values = space.decode(pack(np.array(list(itertools.product([0, 1], repeat=7)))))
    assert [np.unique(column).tolist() for column in values.T] == [
        [0, 1],
        pytest.approx(np.linspace(-5, 5, 8)),
        [2, 3, 4, 5, 6],
    ]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Reals([0, 2], [1, 1]), "Variable 1"),
        (lambda: Reals(0, 1), "two sequences"),
        (lambda: Reals([0], [np.inf]), "finite"),
        (lambda: Integers([0.5], [3]), "whole"),
        (lambda: Permutations(1), "length"),
        (lambda: Gray(0, 100, bits=3, whole=True), "too few bits"),
        (lambda: Segments(Reals([0], [1])), "Bits, Binary and Gray"),
    ],
)
def test_a_wrong_space_is_refused(make, message):
    with pytest.raises(SkerryError, match=message):
        make()
