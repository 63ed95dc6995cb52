"""The whole sweep leaves the joint distribution alone (Geweke 2004, with independent replicates).

Parameters and data are drawn from the model, so the parameters are an exact posterior draw. After
any number of right sweeps they still are, and every statistic keeps its mean.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import grnjax
from grnjax.data.candidates import candidates
from grnjax.engine.lanes import stacked
from grnjax.methods.path import offer, structure
from grnjax.methods.path.model import basal_level
from grnjax.methods.path.problem import problem_of
from grnjax.methods.path.run import kernel_of
from grnjax.methods.path.scales import present_edges
from tests.path.joint import draw_everything

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("x64")]
REPLICATES, SWEEPS = 2500, 8
LIMIT = 4.0


def awkward_model():
    """Uneven and unequal grids, gaps, replicates, batches, a pulse, interventions and a prior."""
    rows = [("a", r, f"b{r % 2}", t) for r in range(3) for t in (0, 1, 2, 4)]
    rows += [("b", 0, "b0", t) for t in (0, 1, 2)]
    table = pd.DataFrame(rows, columns=["experiment", "replicate", "batch", "time"])
    table[list("ABCD")] = np.random.default_rng(0).normal(size=(len(table), 4))
    table.loc[[1, 13], "B"] = np.nan
    data = grnjax.read(
        table,
        scale="log2",
        stimuli=pd.DataFrame({"experiment": "a", "time": [0.5, 2], "u": [1.0, 0]}),
        interventions=pd.DataFrame(
            [("b", "A", 0.2, "synthesis"), ("b", "C", 0.5, "activity")],
            columns=["experiment", "gene", "remaining", "kind"],
        ),
    )
    prior = grnjax.read_prior(
        pd.DataFrame(
            [("A", "B", "-", "fix"), ("C", "D", "+", "flexible"), ("D", "A", "0", "flexible")],
            columns=["source", "target", "sign", "mode"],
        )
    )
    settings = grnjax.LatentPath(warmup=0, max_regulators=2, delays=(0, 1))
    return kernel_of(problem_of(settings, data, candidates(data, prior)))


def statistics(model, unknowns, first):
    """Means and squares of every kind of unknown, and ties between unknowns and data."""
    activity, wiring, traits, pooled = unknowns
    present = present_edges(model, wiring)
    filled = wiring.regulator >= 0
    misfit = model.design.counts * jnp.log((model.design.means - activity[:, :, None]) ** 2 + 1e-12)
    plain = {
        "edges": present.ravel(),
        "gain": wiring.gain.sum(axis=1),
        "stimulus": wiring.stimulus_gain.sum(),
        "basal": basal_level(wiring).mean(),
        "shape": jnp.sum(filled[..., None] * wiring.shape, axis=(0, 1)),
        "delay": jnp.sum(filled * wiring.delay),
        "traits": traits.mean(axis=0),
        "trait contrasts": traits[0] - traits[1],
        "centre": pooled.trait_centre,
        "spread": jnp.log(jnp.append(pooled.trait_spread, pooled.gain_sd)),
        "hubs": pooled.hub_prior.ravel(),
        "rates": jax.nn.sigmoid(pooled.source_log_odds).mean(),
        "delay share": jnp.exp(pooled.delay_log_share[0]),
        "activity": jnp.tanh(activity).mean(),
        "misfit": misfit.sum() / model.design.counts.sum(),
        "first": first.mean(),
        "first misfit": jnp.log((first - activity[0]) ** 2).mean(),
    }
    squares = {f"{name}²": value**2 for name, value in plain.items() if name != "edges"}
    return {name: jnp.atleast_1d(value) * 1.0 for name, value in (plain | squares).items()}


@eqx.filter_jit
def swept(kernel, generating_model, samples):
    def one(sample):
        seed, (unknowns, (means, scatter), first) = sample
        design = kernel.model.design._replace(
            means=kernel.model.narrowed(means), scatter=kernel.model.narrowed(scatter)
        )
        own, true = (
            eqx.tree_at(lambda m: m.design, m, design) for m in (kernel.model, generating_model)
        )
        sampler = eqx.tree_at(lambda k: k.model, kernel, own)
        state = sampler.start(jax.random.key(0))._replace(
            unknowns=unknowns._replace(activity=own.narrowed(unknowns.activity)),
            appeal=jnp.tile(jnp.array([0.1, 0.2, 0.3, 0.4]), (4, 1)),
        )
        state, _ = jax.lax.scan(
            lambda state, key: (sampler.step(key, state), None),
            state,
            jax.random.split(jax.random.key(seed), SWEEPS),
        )
        before, after = (
            statistics(true, unknowns, first),
            statistics(true, state.unknowns, state.initial),
        )
        tally = state.chance_sum.ravel() / SWEEPS
        return before | {"tally": before["edges"]}, after | {"tally": tally}

    return jax.lax.map(one, (jnp.arange(REPLICATES), samples))


@pytest.fixture(scope="module")
def drift():
    """For a kernel, the largest drift of each statistic in standard errors."""
    with jax.enable_x64(True), pytest.MonkeyPatch.context() as patch:
        # So small an offer that the odds must allow for its size, and slots that are passed over.
        patch.setattr(offer, "NEWCOMERS", 1)
        patch.setattr(structure, "_FEWEST_VISITS", 2)
        right = awkward_model()
        rng = np.random.default_rng(0)
        samples = stacked([draw_everything(rng, right.model) for _ in range(REPLICATES)])

        def measure(change=lambda kernel: kernel):
            before, after = jax.device_get(swept(change(right), right.model, samples))
            moves = {name: after[name] - before[name] for name in before}
            assert all(np.abs(move).mean() > 1e-3 for move in moves.values())
            return {
                name: np.max(np.abs(move.mean(0)) / (move.std(0) + 1e-9)) * np.sqrt(REPLICATES)
                for name, move in moves.items()
            }

        yield measure


def test_no_statistic_drifts(drift):
    assert {name: z for name, z in drift().items() if z > LIMIT} == {}


def test_a_kernel_with_too_much_activity_noise_drifts(drift):
    def broken(kernel):
        return eqx.tree_at(lambda k: k.model.activity_noise, kernel, replace_fn=lambda v: 1.5 * v)

    assert max(drift(broken).values()) > 2 * LIMIT


def test_a_kernel_with_the_wrong_edge_odds_drifts(drift):
    def broken(kernel):
        return eqx.tree_at(
            lambda k: k.model.knowledge.log_odds, kernel, replace_fn=lambda v: v + 0.5
        )

    assert drift(broken)["edges"] > LIMIT
