"""Observation models: how far a measurement strays from the level that it measures."""

import dataclasses
import json
from abc import abstractmethod
from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jaxtyping import Array

from grnjax.errors import require
from grnjax.models.link import Link


class Observation(eqx.Module):
    """On the link's scale, a measurement follows Student's t about the gene's state.

    A subclass gives the variance. Its fields must be plain numbers, as they are stored with a fit.
    """

    degrees_of_freedom: float = eqx.field(static=True, default=5.0, kw_only=True)
    """Infinite for normal noise."""

    known: ClassVar[dict[str, type["Observation"]]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        Observation.known[cls.__name__] = cls

    @abstractmethod
    def variance(self, level: Array, sd: Array, relative: Array, typical: Array) -> Array:
        """The squared scale of the noise in concentration. The arguments broadcast.

        Args:
            level: the concentration. It and the result are in units of the gene's typical level.
            sd: a positive parameter that is learned for each gene.
            relative: another, between 0 and 1.
            typical: the typical level in the data's units; for counts, at the sample's depth.
        """

    def state_variance(
        self, link: Link, level: Array, sd: Array, relative: Array, typical: Array
    ) -> Array:
        """`variance` on the link's scale."""
        return link.slope(level) ** 2 * self.variance(level, sd, relative, typical)

    def errors(self, scale: Array | float) -> dist.Distribution:
        if np.isinf(self.degrees_of_freedom):
            return dist.Normal(0.0, scale, validate_args=False)
        return dist.StudentT(self.degrees_of_freedom, 0.0, scale, validate_args=False)

    @property
    def normal_variance(self) -> float:
        """Of the normal that has about the same 90% interval, at a scale of 1."""
        return 1 + 2.5 / self.degrees_of_freedom

    def weight(self, squared_error: Array) -> Array:
        """The factor on that normal's precision which gives an error, in its sds, the t's tail.

        It never exceeds 1. Weights that followed small errors too would make measurement noise fit
        in hindsight, and leave nothing for process noise.
        """
        return jnp.minimum((self.degrees_of_freedom + 1) / squared_error, 1)

    def to_json(self) -> str:
        fields = {each.name: float(getattr(self, each.name)) for each in dataclasses.fields(self)}
        return json.dumps({"name": type(self).__name__, "fields": fields})

    @staticmethod
    def from_json(text: str) -> "Observation":
        stored = json.loads(text)
        require(
            stored["name"] in Observation.known,
            f"This fit's noise follows the observation model {stored['name']}, which is not part "
            "of grnjax. Import or define that class first.",
        )
        return Observation.known[stored["name"]](**stored["fields"])


class Intensities(Observation):
    """Additive noise, and the share `relative` that is multiplicative at the typical level."""

    def variance(self, level: Array, sd: Array, relative: Array, typical: Array) -> Array:
        return sd**2 * noise_growth(level, relative)


class Counts(Intensities):
    """Poisson noise on top, so that multiplicative noise is the negative binomial's dispersion."""

    def variance(self, level: Array, sd: Array, relative: Array, typical: Array) -> Array:
        # A mean count of zero is only an estimate of a small one.
        poisson = (jnp.maximum(level, 0) + 0.5 / typical) / typical
        return poisson + super().variance(level, sd, relative, typical)


def noise_growth(level: Array, relative: Array) -> Array:
    """A variance at `level`, over the one at the typical level."""
    return 1 - relative + relative * level**2
