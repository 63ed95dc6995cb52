"""`Job`: how one run is carried out, apart from what it computes."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Job:
    seed: int = 0
    progress: bool = False
    memory_gb: float | None = None
    """The host memory that the run may take; None is what the machine has."""
    checkpoint: Path | None = None
    """A file whose name stands for the data, the settings and the seed."""
