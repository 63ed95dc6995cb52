from types import SimpleNamespace

import jax
import numpy as np
import pandas as pd
import pytest

import grnjax
from grnjax.data.candidates import candidates
from grnjax.engine import hardware, lanes
from grnjax.engine.job import Job
from grnjax.engine.memory import GB, Needs, lanes_at_once
from grnjax.methods.path.plan import needs_of, plan_of
from grnjax.methods.path.problem import problem_of
from grnjax.methods.path.run import kernel_of

NEEDS = Needs(2 * GB, "Shrink the lane.", 1 * GB, "Keep less.")


def noise(genes, experiments):
    values = np.random.default_rng(0).uniform(0.5, 1, (21 * experiments, genes))
    table = pd.DataFrame(values).add_prefix("G")
    experiment, time = np.divmod(np.arange(len(table)), 21)
    return grnjax.read(table.assign(experiment=experiment, time=time), scale="linear")


def test_as_many_lanes_run_at_once_as_fit():
    assert [lanes_at_once(NEEDS, Job(memory_gb=size)) for size in (4, 8.5, 8.6, 15)] == [1, 1, 2, 4]
    with pytest.raises(grnjax.InputError, match=r"about 4.0 GB .* may take 3.9 GB. Shrink the"):
        lanes_at_once(NEEDS, Job(memory_gb=3.9))
    with pytest.raises(grnjax.InputError, match="Keep less"):
        lanes_at_once(NEEDS._replace(kept=1e6 * GB), Job())


def test_an_accelerators_own_memory_cuts_the_batch(monkeypatch):
    def card(size):
        stats = size and {"bytes_limit": size * GB}
        device = SimpleNamespace(platform="gpu", device_kind="card", memory_stats=lambda: stats)
        monkeypatch.setattr(hardware, "usable_devices", lambda: [device])

    card(16)
    assert lanes_at_once(NEEDS, Job(memory_gb=2)) == 5
    card(None)
    assert lanes_at_once(NEEDS, Job(memory_gb=2)) == 2
    card(2)
    with pytest.raises(grnjax.InputError, match=r"about 2.0 GB on the card.* Shrink the lane"):
        lanes_at_once(NEEDS, Job(memory_gb=2))


@pytest.mark.parametrize(
    ("method", "option"),
    [
        (grnjax.LatentPath(draws=10**6), "--draws"),
        (grnjax.SlopeMatching(draws=10**8), "--draws"),
        (grnjax.NetGenerator(resamples=10**6), "--resamples"),
    ],
    ids=["path", "slope", "netgenerator"],
)
def test_a_job_that_cannot_fit_is_refused_before_it_compiles(method, option, monkeypatch):
    monkeypatch.delattr(lanes, "_compiled")
    with pytest.raises(grnjax.InputError, match=rf"needs about \d+\.\d GB.*{option}"):
        grnjax.infer(noise(10, 3), method, memory_gb=8, progress=False)


def test_a_thousand_genes_keep_fewer_draws_and_are_planned_within_8_gb():
    data = noise(1000, 20)
    problem = problem_of(grnjax.LatentPath(), data, candidates(data, None, data.genes[:100]))
    plan = plan_of(problem)
    assert 4 <= plan.draws <= 50
    needs = needs_of(problem, plan)
    assert lanes_at_once(needs, Job(memory_gb=8)) >= 8


@pytest.mark.slow
@pytest.mark.usefixtures("x64")
def test_the_estimate_for_a_chain_covers_what_the_compiler_allocates():
    data = noise(200, 10)
    problem = problem_of(grnjax.LatentPath(), data, candidates(data))
    kernel, key = kernel_of(problem, plan_of(problem)), jax.random.key(0)
    state = jax.eval_shape(lambda kernel: kernel.start(key), kernel)
    step = jax.jit(lambda kernel, state: kernel.step(key, state)).lower(kernel, state)
    used = step.compile({"xla_backend_optimization_level": 0}).memory_analysis()
    taken = used.temp_size_in_bytes + 2 * used.output_size_in_bytes
    # Too low an estimate crashes a run. Too high a one only runs fewer chains at once, and it must
    # also cover compilers that fuse less.
    assert taken < needs_of(problem, plan_of(problem)).lane < 3 * taken
