"""Problems for `archipelago.toml`, one for each kind of landscape. The least loss of each is 0."""

import numpy as np

from skerry import Problem, Reals

VARIABLES = 10
SPACE = Reals([-5] * VARIABLES, 5)
_random = np.random.default_rng(0)
CENTRE = _random.uniform(-3, 3, VARIABLES)
ROTATION = np.linalg.qr(_random.normal(size=(VARIABLES, VARIABLES)))[0]


def _turned(genomes):
    return (genomes - CENTRE) @ ROTATION


def _rastrigin(offsets):
    return (offsets**2 + 20 * np.sin(3 * offsets) ** 2).sum(axis=1)


def _rugged(genomes):
    distances = np.abs(_turned(genomes))
    return (distances * (1 + np.sin(30 * distances**0.2) ** 2)).sum(axis=1)


valley = Problem(SPACE, lambda genomes: _turned(genomes) ** 2 @ np.logspace(0, 6, VARIABLES), name="valley")
separable = Problem(SPACE, lambda genomes: _rastrigin(genomes - CENTRE), name="separable")
kinked = Problem(SPACE, lambda genomes: np.abs(_turned(genomes)) @ np.logspace(0, 2, VARIABLES), name="kinked")
rugged = Problem(SPACE, _rugged, name="rugged")
