"""A small kernel, and a run of it with work between the stages as the methods do it."""

import equinox as eqx
import jax
import numpy as np

from grnjax.engine.chains import Chains
from grnjax.engine.job import Job

TRACES = []


class Walk(eqx.Module):
    pull: np.ndarray

    def start(self, key):
        return jax.random.normal(key, (2,))

    def step(self, key, state):
        TRACES.append(1)
        return self.pull * state + jax.random.normal(key, (2,))

    def record(self, state):
        return {"x": state}


def walk(at_once=None, **job):
    return Chains(Walk(np.array(0.999)), Job(**job), chains=7, at_once=at_once)


def staged_run(advance=lambda steps: None, **options):
    chains = walk(**options)
    if chains.reach(20, advance=advance):
        chains.states = chains.states - chains.states.mean(axis=0)
    chains.reach(920, thin=3, advance=advance)
    return chains.records["x"]
