"""The dynamics that a stored result can name."""

from grnjax.models.dynamics import Dynamics
from grnjax.models.hill import HillDynamics
from grnjax.models.linear import LinearDynamics, SigmoidDynamics

DYNAMICS: dict[str, type[Dynamics]] = {
    "hill": HillDynamics,
    "linear": LinearDynamics,
    "sigmoid": SigmoidDynamics,
}
