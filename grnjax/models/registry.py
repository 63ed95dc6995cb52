"""The dynamics that a stored result can name."""

from grnjax.models.dynamics import Dynamics
from grnjax.models.hill import HillDynamics

DYNAMICS: dict[str, type[Dynamics]] = {"hill": HillDynamics}
