"""`Prior`: what is known about edges before the data are seen."""

from dataclasses import dataclass, replace
from typing import Literal

from grnjax.errors import InputError, require


@dataclass(frozen=True)
class KnownEdge:
    source: str
    target: str
    sign: int | None = None
    """1, -1, 0 for known absent, or None for present with either sign."""
    strength: float = 0.5
    mode: Literal["flexible", "fix"] = "flexible"
    evidence: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        edge = f"{self.source} -> {self.target}"
        require(self.sign in (1, -1, 0, None), f"The sign of {edge} must be +, -, 0 or empty.")
        require(0 < self.strength <= 1, f"The strength of {edge} must be above 0 and at most 1.")
        require(self.mode in ("flexible", "fix"), f"The mode of {edge} must be flexible or fix.")


@dataclass(frozen=True)
class Prior:
    """Known edges, one entry each. Build one with `grnjax.read_prior`.

    Rows that agree add up as independent evidence: strengths a and b give 1 - (1 - a)(1 - b).
    """

    edges: tuple[KnownEdge, ...] = ()

    def __post_init__(self) -> None:
        merged: dict[tuple[str, str], KnownEdge] = {}
        for edge in self.edges:
            pair = (edge.source, edge.target)
            merged[pair] = _combined(merged[pair], edge) if pair in merged else edge
        object.__setattr__(self, "edges", tuple(merged.values()))

    def __repr__(self) -> str:
        return f"Prior(edges={len(self.edges)})"


def _combined(one: KnownEdge, other: KnownEdge) -> KnownEdge:
    signs = {one.sign, other.sign}
    if len(signs) == 2 and (0 in signs or None not in signs):
        words = {1: "activating", -1: "inhibiting", 0: "absent", None: "present"}
        raise InputError(
            f"The prior contradicts itself: {one.source} -> {one.target} is both "
            f"{words[one.sign]} and {words[other.sign]}. Keep one of the rows."
        )
    return replace(
        one,
        sign=other.sign if one.sign is None else one.sign,
        strength=1 - (1 - one.strength) * (1 - other.strength),
        mode="fix" if "fix" in (one.mode, other.mode) else "flexible",
        evidence=tuple(dict.fromkeys(one.evidence + other.evidence)),
    )
