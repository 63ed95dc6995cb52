"""One gene driven by given courses of its regulators: its solve and its fit (equations 8, 9)."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from grnjax.methods.netgenerator import problem
from grnjax.methods.netgenerator.integrate import integrate
from grnjax.methods.netgenerator.lbfgs import least_squares
from grnjax.methods.netgenerator.problem import Courses, Grid, Layout, Model, Rules


class Drive(NamedTuple):
    """Every source at both ends of every step. Genes run straight between them; doses hold."""

    early: Float[Array, "steps experiments sources"]
    late: Float[Array, "steps experiments sources"]


class Target(NamedTuple):
    """The gene to be explained."""

    course: Float[Array, "nodes experiments"]
    weight: Float[Array, "nodes experiments"]
    rules: Rules


class Fitted(NamedTuple):
    model: Model
    error: Float[Array, ""]
    """Equation 9."""
    cost: Float[Array, ""]
    """Equation 10."""
    converged: Bool[Array, ""]


def drive_of(grid: Grid, courses: Courses) -> Drive:
    acting = courses * grid.activity
    return Drive(*(jnp.concatenate([end, grid.doses], -1) for end in (acting[:-1], acting[1:])))


def chain_response(
    lengths: Float[Array, "steps *#lanes"],
    early: Float[Array, "steps *#lanes"],
    late: Float[Array, "steps *#lanes"],
    start: Float[Array, "*#lanes"],
    stages: int,
) -> Float[Array, "steps+1 stages *lanes"]:
    """Equal lags in series, solved exactly for an input that runs straight within each step.

    `lengths` are the steps in units of one lag. Stage k is the output of a chain of order k + 1.
    """
    lengths = jnp.maximum(lengths, 1e-9)
    # passed[k] is the share of a step input that has passed k + 1 lags by the end of the step.
    passed = [-jnp.expm1(-lengths)]
    for k in range(1, stages + 1):
        passed.append(passed[-1] - jnp.exp(-lengths) * lengths**k / math.factorial(k))
    phi = jnp.stack(passed[:-1], 1) / lengths[:, None]
    ramp = jnp.stack([passed[k] - (k + 1) * passed[k + 1] / lengths for k in range(stages)], 1)
    rise = late - early
    lanes = jnp.broadcast_shapes(lengths.shape[1:], early.shape[1:], start.shape)

    def velocity(step: Array, state: Array) -> Array:
        feeding = jnp.concatenate([jnp.broadcast_to(early[step], lanes)[None], state[:-1]])
        return lengths[step] * (feeding - state)

    def increment(step: Array, _: Array, change: Array) -> Array:
        weights = phi[step]
        spread = [sum(weights[k - j] * change[j] for j in range(k + 1)) for k in range(stages)]
        return jnp.stack(spread) + ramp[step] * rise[step]

    return integrate(velocity, increment, jnp.broadcast_to(start, (stages, *lanes)), len(lengths))


def simulate(
    model: Model, grid: Grid, drive: Drive, start: Float[Array, " experiments"], stages: int
) -> Float[Array, "nodes experiments"]:
    early, late = (model.aim(end @ model.gain) for end in drive)
    chain = chain_response(grid.steps * model.order * model.decay, early, late, start, stages)
    return chain[:, model.order - 1]


def regression_start(
    grid: Grid, drive: Drive, target: Target, connected: Bool[Array, " sources"]
) -> tuple[Float[Array, ""], Float[Array, " sources"]]:
    """Equation 8: log time and gains from a weighted regression of the course's slopes."""
    real = grid.steps > 0
    slope = (jnp.diff(target.course, axis=0) / jnp.where(real, grid.steps, 1)).ravel()
    weight = (real * (target.weight[:-1] + target.weight[1:])).ravel()
    level = (target.course[:-1] + target.course[1:]) / 2
    columns = jnp.concatenate([-level[..., None], connected * (drive.early + drive.late) / 2], -1)
    columns = columns.reshape(len(slope), -1)
    gram = columns.T * weight @ columns + 1e-9 * jnp.eye(columns.shape[1])
    solution = jnp.linalg.solve(gram, columns.T @ (weight * slope))
    pace = 1 + jnp.clip(solution[0], problem.SLOWEST_DECAY, grid.fastest_decay)
    return -jnp.log(pace), solution[1:] / pace


def fit(guess: Model, grid: Grid, drive: Drive, target: Target, layout: Layout) -> Fitted:
    """Fits the structure of `guess`, from its values or the regression's, whichever is closer."""
    seating = problem.slots_of(guess.connected, layout.slots)
    slots, used = seating @ jnp.arange(len(guess.connected)), seating.any(axis=1)
    drive = Drive(drive.early[..., slots], drive.late[..., slots])
    extra = guess.sigmoid.shape[-1]

    def packed(log_time: Array, gain: Array, sigmoid: Array | tuple[float, float]) -> Array:
        return jnp.concatenate([log_time[None], jnp.asarray(sigmoid)[:extra], gain])

    def unpacked(point: Array) -> Model:
        return Model(used, guess.order, point[0], used * point[1 + extra :], point[1 : 1 + extra])

    def residuals(point: Array) -> Array:
        path = simulate(unpacked(point), grid, drive, target.course[0], layout.stages)
        return (jnp.sqrt(target.weight) * (path - target.course)).ravel()

    starts = [
        packed(*regression_start(grid, drive, target, used), guess.sigmoid),
        packed(guess.log_time, guess.gain[slots], guess.sigmoid),
    ]
    quickest, slowest = problem.log_time_range(grid)
    lowest, highest = problem.gain_range(target.rules)
    best = least_squares(
        residuals,
        jnp.stack(starts),
        packed(quickest, lowest[slots], problem.SIGMOID_LOW),
        packed(slowest, highest[slots], problem.SIGMOID_HIGH),
    )
    found = unpacked(best.point)
    gain = found.gain @ seating
    distance = problem.disagreement(target.rules, guess.connected, gain).sum()
    return Fitted(
        found._replace(connected=guess.connected, gain=gain),
        best.value,
        best.value + target.rules.prior_weight * distance,
        best.converged,
    )
