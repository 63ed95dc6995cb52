"""The one exception that bad input raises, and the wording shared by its messages."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import inf
from numbers import Integral


class InputError(ValueError):
    """The data, a file or a setting cannot be used; the message names the cause and the remedy."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def require_count(name: str, value: object, least: float, most: float = inf) -> None:
    wanted = f"of at least {least:.0f}" if most == inf else f"from {least:.0f} to {most:.0f}"
    require(
        isinstance(value, Integral) and least <= int(value) <= most,
        f"{name} must be a whole number {wanted}, not {value!r}.",
    )


def require_seed(seed: object, most: float = inf) -> None:
    require_count("The seed", seed, 0, most)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Puts a file or a line before the message of a check that does not know where it is."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names joined for a message, cut short when there are many."""
    names = [str(name) for name in names]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def near_matches(name: str, known: Sequence[str]) -> str:
    """A sentence that offers the nearest of the known names, or else the first of them."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    folded = str(name).casefold()
    near = [by_folded[match] for match in difflib.get_close_matches(folded, by_folded)]
    return f"Did you mean {listing(near)}?" if near else f"Known: {listing(known) or 'none'}."


def unknown_name(what: str, name: str, known: Sequence[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest ones that are."""
    return InputError(f"There is no {what} {name!r} in the data. {near_matches(name, known)}")
