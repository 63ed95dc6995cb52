"""Checks that the methods' settings have in common. Each takes the settings' names as keywords."""

from numbers import Real

import numpy as np

from grnjax.errors import require, require_count


def require_counts(settings: object, **limits: int | tuple[int, int]) -> None:
    """A whole number: at least the one given, or within the two given."""
    for name, limit in limits.items():
        require_count(name, getattr(settings, name), *np.atleast_1d(limit))


def require_between(settings: object, **below: float) -> None:
    """A number above zero and below the one given."""
    for name, limit in below.items():
        value = getattr(settings, name)
        require(
            isinstance(value, Real) and 0 < float(value) < limit,
            f"{name} must be a number above 0 and below {limit}, not {value!r}.",
        )


def require_up_to(settings: object, *others: object, **most: float) -> None:
    """A number from zero to the one given, or one of `others`."""
    for name, limit in most.items():
        value = getattr(settings, name)
        require(
            0 <= float(value) <= limit if isinstance(value, Real) else value in others,
            f"{name} must be a number from 0 to {limit}, not {value!r}.",
        )


def require_positive(settings: object, *others: str | None, **counts: int) -> None:
    """One positive number or a pair of them, as given, or one of `others`."""
    for name, count in counts.items():
        value = getattr(settings, name)
        if value is None or isinstance(value, str):
            valid = value in others
        else:
            numbers, shape = np.asarray(value, float), (2,) * (count - 1)
            valid = numbers.shape == shape and bool(np.all(np.isfinite(numbers) & (numbers > 0)))
        wanted = ["a positive number" if count == 1 else "two positive numbers", *map(repr, others)]
        require(valid, f"{name} must be {' or '.join(wanted)}, not {value!r}.")


def require_choice(settings: object, **choices: tuple[object, ...]) -> None:
    for name, allowed in choices.items():
        value, wanted = getattr(settings, name), " or ".join(map(repr, allowed))
        require(value in allowed, f"{name} must be {wanted}, not {value!r}.")
