"""Checks that the methods' settings have in common."""

from numbers import Integral

from grnjax.errors import require


def require_counts(settings: object, **least: int) -> None:
    """Each named setting is a whole number, no smaller than the one given."""
    for name, minimum in least.items():
        value = getattr(settings, name)
        require(
            isinstance(value, Integral) and int(value) >= minimum,
            f"{name} must be a whole number of at least {minimum}, not {value!r}.",
        )
