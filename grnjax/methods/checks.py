"""Checks that the methods' settings have in common."""

from numbers import Integral, Real

from grnjax.errors import require


def require_counts(settings: object, **least: int) -> None:
    """Each named setting is a whole number, no smaller than the one given."""
    for name, minimum in least.items():
        value = getattr(settings, name)
        require(
            isinstance(value, Integral) and int(value) >= minimum,
            f"{name} must be a whole number of at least {minimum}, not {value!r}.",
        )


def require_between(settings: object, **below: float) -> None:
    """Each named setting is a number above zero and below the one given."""
    for name, limit in below.items():
        value = getattr(settings, name)
        require(
            isinstance(value, Real) and 0 < float(value) < limit,
            f"{name} must be a number above 0 and below {limit}, not {value!r}.",
        )
