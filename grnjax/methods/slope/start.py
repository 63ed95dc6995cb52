"""Where chains start: the user's values, and scattered ones for the rest."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from grnjax.errors import InputError, require
from grnjax.methods.slope.problem import Problem


class Start(NamedTuple):
    """Over the unconstrained position. The spread is zero where the user gave a value."""

    centre: Float[np.ndarray, " position"]
    spread: Float[np.ndarray, " position"]

    def draw(self, key: Array) -> Float[Array, " position"]:
        return self.centre + self.spread * jax.random.uniform(key, self.centre.shape, minval=-1)


def start_of(problem: Problem) -> Start:
    model = problem.model
    shape, rate = model.gamma_priors["threshold"]
    hill_shape, hill_rate = model.gamma_priors["hill"]
    blocks = {
        "synthesis": (0.0, 1.0),
        "decay": (0.0, 1.0),
        "weight": (0.0, np.minimum(model.edges.positive_scale, model.edges.negative_scale) / 2),
        "threshold": (np.log(shape / rate), np.minimum(shape**-0.5, 1)),
        "hill": (np.log(hill_shape / hill_rate), 0.5),
        "smoothing": (problem.likely_log_odds, 0.5),
    }
    edges = np.cumsum([0, *model.sizes, 1])
    places = {name: slice(*edges[k : k + 2]) for k, name in enumerate(blocks)}
    centre, spread = np.zeros((2, edges[-1]))
    for name, place in places.items():
        centre[place], spread[place] = blocks[name]

    given = _given(problem)
    # Decay comes last, as its coordinate is measured from a value that the others decide.
    for name in sorted(given, key="decay".__eq__):
        centre[places[name]] = _solve(_reader(problem, centre, name, places[name]), given[name])
        spread[places[name]] = 0
    if "decay" in given and model.reparameterize:
        spread[:] = 0
    return Start(centre, spread)


def _given(problem: Problem) -> dict[str, np.ndarray]:
    """The user's start values in working units, one per coordinate."""
    model, units = problem.model, problem.units
    everything = ...
    layout = {
        "synthesis": (units.synthesis, everything),
        "decay": (np.ones_like(units.level) / units.time, everything),
        "weight": (units.weight, (model.edges.target, problem.sources[model.edges.slot])),
        "threshold": (units.level, model.regulators),
        "hill": (np.ones(1), everything),
        "smoothing": (np.ones(1), everything),
    }
    given = {}
    for name, value in (problem.settings.start or {}).items():
        unit, used = layout[name]
        try:
            values = np.broadcast_to(np.asarray(value, float), unit.shape)
        except ValueError:
            raise InputError(
                f"The start value of {name} must be a number or have the shape {unit.shape}."
            ) from None
        given[name] = (values / unit)[used]
        low, high = (-np.inf if name == "weight" else 0), (1 if name == "smoothing" else np.inf)
        require(
            np.all((given[name] > low) & (given[name] < high)),
            f"The start value of {name} must lie strictly between {low} and {high}.",
        )
    if "weight" in given and (sign := model.edges.fixed_sign) is not None:
        require(
            np.all((sign == 0) | (sign * given["weight"] > 0)),
            "The start weights must have the signs that the prior fixes.",
        )
    return given


def _reader(
    problem: Problem, position: np.ndarray, name: str, place: slice
) -> Callable[[Array], Array]:
    """The parameter `name` as a function of its own coordinates."""
    model = problem.model

    @jax.jit
    def read(free: Array) -> Array:
        if name == "smoothing":
            return jax.nn.sigmoid(free)
        moved = jnp.asarray(position).at[place].set(free)
        value = getattr(model.evaluate(model.curves(moved[-1]), moved[:-1]).parameters, name)
        return value[model.edges.target, model.edges.slot] if name == "weight" else value.ravel()

    return read


def _solve(monotone: Callable[[Array], Array], wanted: np.ndarray) -> np.ndarray:
    """Bisection, element by element."""
    low, high = np.full_like(wanted, -1e9), np.full_like(wanted, 1e9)
    rising = np.asarray(monotone(jnp.asarray(high)) > monotone(jnp.asarray(low)))
    for _ in range(80):
        middle = (low + high) / 2
        above = (np.asarray(monotone(jnp.asarray(middle))) > wanted) == rising
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return (low + high) / 2
