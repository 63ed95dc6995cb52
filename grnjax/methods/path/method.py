"""`LatentPath`: the settings, and the way to run them."""

from dataclasses import dataclass
from typing import ClassVar

from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.engine.job import Job
from grnjax.methods.path.run import run
from grnjax.methods.path.settings import PathSettings
from grnjax.results.result import Result


@dataclass(frozen=True, kw_only=True)
class LatentPath(PathSettings):
    """A stochastic Hill model whose edges are sampled, with the hidden paths integrated out.

    docs/latent-path.md explains the model and every setting.
    """

    name: ClassVar[str] = "path"
    has_latent_states: ClassVar[bool] = True
    self_regulation: ClassVar[bool] = False

    def run(self, data: Dataset, edges: Candidates, job: Job) -> Result:
        return run(self, data, edges, job)
