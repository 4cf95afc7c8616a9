"""Models to fit: the 27 of NIST's Statistical Reference Datasets for nonlinear regression, and three ODEs.

NIST's models, certified values, residual deviations, counts and ranges are kept. The data are drawn anew.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import arctan, cos, exp, pi, sin
from scipy.integrate import odeint

from skerry import Real, Variables

BOXES = ("either sign", "known sign", "log scale")


@dataclass(frozen=True)
class Model:
    function: Callable  # of the parameters and the inputs
    truth: tuple[float, ...]
    noise: float
    inputs: tuple[float, float, int]  # the first, the last and their count

    def residuals(self, seed):
        """Of new data, as a function of the parameters."""
        x = np.linspace(*self.inputs)
        y = self.function(np.array(self.truth), x)
        y = y + np.random.default_rng(seed).normal(0, self.noise, len(y))

        def residuals(b):
            with np.errstate(all="ignore"):
                return self.function(b, x) - y

        return residuals

    def space(self, box, seed):
        """Each bound lies 30 to 300 times beyond the answer, which so has no fixed place. Also each variable's sign."""
        sizes = np.abs(self.truth)
        below, above = 100 * 10 ** np.random.default_rng([seed, len(sizes)]).uniform(-0.5, 0.5, (2, len(sizes)))
        lower = -sizes * below if box == "either sign" else sizes / below
        variables = [Real(*bounds, log=box == "log scale") for bounds in zip(lower, sizes * above, strict=True)]
        return Variables({f"b{at + 1}": one for at, one in enumerate(variables)}), np.sign(self.truth)


def saturation(b, x):
    return b[0] * (1 - exp(-b[1] * x))


def chwirut(b, x):
    return exp(-b[0] * x) / (b[1] + b[2] * x)


def lanczos(b, x):
    return b[0] * exp(-b[1] * x) + b[2] * exp(-b[3] * x) + b[4] * exp(-b[5] * x)


def gauss(b, x):
    return b[0] * exp(-b[1] * x) + b[2] * exp(-(((x - b[3]) / b[4]) ** 2)) + b[5] * exp(-(((x - b[6]) / b[7]) ** 2))


def rational(b, x):
    top = len(b) // 2 + 1
    return np.polyval(b[:top][::-1], x) / (1 + x * np.polyval(b[top:][::-1], x))


def enso(b, x):
    cycles = ((12, b[1], b[2]), b[3:6], b[6:9])
    return b[0] + sum(c * cos(2 * pi * x / period) + s * sin(2 * pi * x / period) for period, c, s in cycles)


def nelson(b, x):
    return b[0] - b[1] * x * exp(-b[2] * np.resize([180, 225, 250, 275], len(x)))


NIST = {
    "Misra1a": Model(saturation, (238.94212918, 5.5015643181e-4), 0.10188, (77.6, 760, 14)),
    "Chwirut2": Model(chwirut, (0.16657666537, 5.1653291286e-3, 0.012150007096), 3.1717, (0.5, 6, 54)),
    "Chwirut1": Model(chwirut, (0.1902781837, 6.1314004477e-3, 0.010530908399), 3.3617, (0.5, 6, 214)),
    "Lanczos3": Model(
        lanczos, (0.086816414977, 0.95498101505, 0.84400777463, 2.9515951832, 1.5825685901, 4.9863565084),
        2.9923e-5, (0, 1.15, 24),
    ),
    "Gauss1": Model(
        gauss,
        (98.778210871, 0.010497276517, 100.48990633, 67.481111276, 23.12977336, 71.994503004, 178.99805021,
         18.389389025),
        2.3318, (1, 250, 250),
    ),
    "Gauss2": Model(
        gauss,
        (99.018328406, 0.010994945399, 101.88022528, 107.03095519, 23.578584029, 72.045589471, 153.27010194,
         19.525972636),
        2.2705, (1, 250, 250),
    ),
    "DanWood": Model(lambda b, x: b[0] * x ** b[1], (0.76886226176, 3.8604055871), 0.032853, (1.309, 1.68, 6)),
    "Misra1b": Model(
        lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2), (337.99746163, 3.9039091287e-4), 0.079301, (77.6, 760, 14)
    ),
    "Kirby2": Model(
        rational, (1.6745063063, -0.13927397867, 2.5961181191e-3, -1.724181187e-3, 2.1664802578e-5),
        0.16355, (9.65, 371.3, 151),
    ),
    "Hahn1": Model(
        rational,
        (1.0776351733, -0.12269296921, 4.086375061e-3, -1.4262662514e-6, -5.7609940901e-3, 2.4053735503e-4,
         -1.2314450199e-7),
        0.081804, (14.13, 851.61, 236),
    ),
    "Nelson": Model(nelson, (2.5906836021, 5.6177717026e-9, -0.057701013174), 0.1743, (1, 64, 128)),
    "MGH17": Model(
        lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
        (0.37541005211, 1.9358469127, -1.4646871366, 0.01286753464, 0.022122699662), 1.397e-3, (0, 320, 33),
    ),
    "Lanczos1": Model(lanczos, (0.095100000027, 1, 0.86070000013, 3, 1.5575999998, 5), 8.9156e-14, (0, 1.15, 24)),
    "Lanczos2": Model(
        lanczos, (0.096251029939, 1.0057332849, 0.86424689056, 3.0078283915, 1.5529016879, 5.00287981),
        1.113e-6, (0, 1.15, 24),
    ),
    "Gauss3": Model(
        gauss,
        (98.94036897, 0.010945879335, 100.69553078, 111.63619459, 23.300500029, 73.705031418, 147.76164251,
         19.66822123),
        2.2677, (1, 250, 250),
    ),
    "Misra1c": Model(
        lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5), (636.42725809, 2.0813627256e-4), 0.058429, (77.6, 760, 14)
    ),
    "Misra1d": Model(
        lambda b, x: b[0] * b[1] * x / (1 + b[1] * x), (437.36970754, 3.0227324449e-4), 0.068568, (77.6, 760, 14)
    ),
    "Roszman1": Model(
        lambda b, x: b[0] - b[1] * x - arctan(b[2] / (x - b[3])) / pi,
        (0.20196866396, -6.1953516256e-6, 1204.4556708, -181.34269537), 4.8543e-3, (-4868.68, -464.17, 25),
    ),
    "ENSO": Model(
        enso,
        (10.510749193, 3.0762128085, 0.53280138227, 44.3110887, -1.6231428586, 0.52554493756, 26.88761444,
         0.21232288488, 1.4966870418),
        2.227, (1, 168, 168),
    ),
    "MGH09": Model(
        lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
        (0.19280693458, 0.19128232873, 0.12305650693, 0.13606233068), 6.6279e-3, (0.0625, 4, 11),
    ),
    "Thurber": Model(
        rational, (1288.13968, 1491.0792535, 583.23836877, 75.416644291, 0.96629502864, 0.39797285797, 0.049727297349),
        13.715, (-3.067, 2.2, 37),
    ),
    "BoxBOD": Model(saturation, (213.80940889, 0.54723748542), 17.088, (1, 10, 6)),
    "Rat42": Model(
        lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)), (72.462237576, 2.6180768402, 0.067359200066), 1.1588, (9, 79, 9)
    ),
    "MGH10": Model(
        lambda b, x: b[0] * exp(b[1] / (x + b[2])), (5.609636471e-3, 6181.3463463, 345.22363462), 2.601, (50, 125, 16)
    ),
    "Eckerle4": Model(
        lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2), (1.5543827178, 4.0888321754, 451.54121844),
        6.7629e-3, (400, 500, 35),
    ),
    "Rat43": Model(
        lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
        (699.6415127, 5.2771253025, 0.75962938329, 1.2792483859), 28.262, (1, 15, 15),
    ),
    "Bennett5": Model(
        lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]), (-2523.5058043, 46.736564644, 0.93218483193),
        1.8629e-3, (7.447, 12.272, 154),
    ),
}  # fmt: skip


def solved(rates, start):
    """A model that observes every state of an ODE. It gives NaN where the solver gives up."""

    def function(b, times):
        with warnings.catch_warnings(action="ignore"):
            states, report = odeint(rates, start, times, tuple(b.tolist()), full_output=True, mxstep=200)
        return states[1:].ravel() * (1 if report["message"] == "Integration successful." else np.nan)

    return function


def predation(state, _, birth, attack, death, gain):
    prey, predators = state.tolist()
    return prey * (birth - attack * predators), predators * (gain * prey - death)


def epidemic(state, _, contact, onset, recovery, waning):
    s, e, i = state.tolist()
    return waning * (1 - s - e - i) - contact * s * i, contact * s * i - onset * e, onset * e - recovery * i


def pathway(state, _, v1, k1, v2, k2, back, onward, loss, drain):
    a, b, c, d = state.tolist()
    first, second = v1 * a / (k1 + abs(a)), v2 * b / (k2 + abs(b))
    return back * b - first, first - second - back * b, second - (onward + loss) * c, onward * c - drain * d


ODES = {
    "predators and prey": Model(solved(predation, (10, 5)), (1.1, 0.4, 0.4, 0.1), 0.3, (0, 15, 31)),
    "epidemic": Model(solved(epidemic, (0.99, 0, 0.01)), (0.9, 0.25, 0.15, 0.02), 0.01, (0, 80, 21)),
    "pathway": Model(solved(pathway, (5, 0, 0, 0)), (2, 1.5, 1.2, 0.8, 0.3, 0.6, 0.2, 0.15), 0.03, (0, 15, 21)),
}
