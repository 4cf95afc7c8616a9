"""The step that minimises a quadratic model, within linear constraints.

The model's inverse Hessian is that of limited-memory BFGS (Nocedal, 1980), so a step costs time in proportion to the
number of variables. Constraints enter one by one, as in the dual method of Goldfarb and Idnani (1983).
"""

import numpy as np

from ....base.arrays import Array
from ....base.kernels import kernel, subroutine
from .matrices import add_scaled, dot, factorise, solve

INSIDE = 1e-11  # how far within each constraint a step aims, so that rounding leaves it feasible
MOST_ACTIVE = 200  # constraints and bounds that a step respects at once
DEPENDENT = 1e-11  # a constraint of which less than this share is new follows from the active ones


@kernel
def newton_step(gradient: Array, diagonal: Array, steps: Array, changes: Array) -> Array:
    """`-H @ gradient`, where H is the `diagonal` after an update for each row of `steps` and of gradient `changes`.

    The rows are oldest first, and scaled so that each pair has the scalar product 1.
    """
    step, parts = np.zeros(len(gradient)), np.empty(len(steps))
    add_scaled(step, -1.0, gradient)
    for pair in range(len(steps) - 1, -1, -1):
        parts[pair] = dot(steps[pair], step)
        add_scaled(step, -parts[pair], changes[pair])
    for at in range(len(step)):
        step[at] *= diagonal[at]
    for pair in range(len(steps)):
        add_scaled(step, parts[pair] - dot(changes[pair], step), steps[pair])
    return step


@kernel
def constrain(
    step: Array, multipliers: Array, slopes: Array, values: Array, point: Array,
    diagonal: Array, steps: Array, changes: Array,
) -> bool:  # fmt: skip
    """Change the Newton `step` so that `values + slopes @ step <= 0` and `point + step` is in the cube.

    `slopes` is (m, n), with rows of length 1 or 0. Fills the (m + 2 n,) zeros of `multipliers`: of the constraints,
    the upper bounds and the lower ones. Returns whether the constraints can all be met.
    """
    count, length = slopes.shape
    room = min(length + 1, MOST_ACTIVE)
    active, size = np.empty(room, np.int64), 0
    normals, moves = np.empty((room, length)), np.empty((room, length))  # and the step that a unit multiplier causes
    gram, upper, shifts = np.empty((room, room)), np.empty((room, room)), np.empty(room)
    for _ in range(10 + 4 * room):
        worst, excess = _most_violated(step, multipliers, slopes, values, point)
        if worst < 0 or size == room:
            break
        normal = np.zeros(length)
        if worst < count:
            add_scaled(normal, 1.0, slopes[worst])
        else:
            normal[(worst - count) % length] = 1.0 if worst < count + length else -1.0
        move = newton_step(normal, diagonal, steps, changes)
        reach = -dot(normal, move)
        while True:  # raise its multiplier until it holds, dropping each constraint whose own falls to zero
            if not factorise(gram, upper, size):
                return False
            for place in range(size):
                shifts[place] = gram[place, size] = gram[size, place] = -dot(normals[place], move)
            solve(upper, shifts, size)
            along = move.copy()
            for place in range(size):
                add_scaled(along, -shifts[place], moves[place])
            gain = -dot(normal, along)
            rise, dropped = excess / gain if gain > DEPENDENT * reach and size < length else np.inf, -1
            for place in range(size):
                if shifts[place] > 0 and multipliers[active[place]] / shifts[place] < rise:
                    rise, dropped = multipliers[active[place]] / shifts[place], place
            if not rise < np.inf:
                return False
            add_scaled(step, rise, along)
            excess -= rise * gain
            multipliers[worst] += rise
            for place in range(size):
                multipliers[active[place]] -= rise * shifts[place]
            if dropped < 0:
                break
            size -= 1
            multipliers[active[dropped]], active[dropped] = 0.0, active[size]
            for at in range(length):
                normals[dropped, at], moves[dropped, at] = normals[size, at], moves[size, at]
            for place in range(size):
                gram[dropped, place] = gram[place, dropped] = gram[size, size if place == dropped else place]
        for at in range(length):
            normals[size, at], moves[size, at] = normal[at], move[at]
        active[size], gram[size, size] = worst, reach
        size += 1
    return True


@subroutine
def _most_violated(step: Array, multipliers: Array, slopes: Array, values: Array, point: Array) -> tuple[int, float]:
    """Among the constraints and bounds that are not active: its number and its excess, or -1."""
    count, length = slopes.shape
    worst, most = -1, 1e-14
    for number in range(len(multipliers)):
        if number < count:
            excess = values[number] + dot(slopes[number], step)
        else:
            at = (number - count) % length
            excess = point[at] + step[at] - 1 if number < count + length else -point[at] - step[at]
        if excess > most and not multipliers[number]:
            worst, most = number, excess
    return worst, most
