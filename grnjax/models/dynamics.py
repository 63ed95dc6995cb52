"""What every kind of dynamics offers to simulation."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import equinox as eqx
from jaxtyping import Array, Float, PyTree

from grnjax.data.design import Conditions


class Dynamics(eqx.Module):
    """One draw of a model. It owns its delays, orders, scaling and interventions.

    Levels are in the user's units. The state is the class's own affair, but is of order one, so
    that a single solver tolerance suits all data.
    """

    axes: ClassVar[dict[str, tuple[str, ...]]]
    """The dimensions of each field, by which stored draws are laid out for the constructor."""
    on_concentrations: ClassVar[bool]
    """Whether levels are concentrations, rather than values on the data's own scale."""

    def check(self, conditions: Conditions, genes: Sequence[str]) -> None:
        """Called on a batch, on the host: refuses conditions that these dynamics cannot express."""

    @abstractmethod
    def start(self, initial: Float[Array, " genes"], conditions: Conditions) -> PyTree:
        """The state of a culture whose genes stand at `initial`."""

    @abstractmethod
    def velocity(
        self, state: PyTree, doses: Float[Array, " stimuli"], conditions: Conditions
    ) -> PyTree:
        """The state's derivative in the user's time unit."""

    @abstractmethod
    def levels(self, state: PyTree) -> Float[Array, " genes"]:
        """The genes' levels in this state."""
