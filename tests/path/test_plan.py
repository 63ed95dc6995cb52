import numpy as np
import pytest

import grnjax
from grnjax.data.candidates import candidates
from grnjax.methods.path.plan import AVERAGED, plan_of
from grnjax.methods.path.problem import problem_of
from tests.support import ring_data


def plan(**settings):
    data = ring_data()
    return plan_of(problem_of(grnjax.LatentPath(**settings), data, candidates(data)))


def test_rounds_double_and_the_last_takes_what_is_left():
    assert plan(warmup=21, draws=20, max_sweeps=1320).rounds == (80, 80, 160, 320, 680)
    assert plan(warmup=21, draws=20, max_sweeps=920).rounds == (80, 80, 160, 600)
    assert plan(warmup=21, draws=20, chains=1).rounds == (80, 80)


def test_a_longer_warm_up_lengthens_the_whole_run():
    usual, longer = plan(), plan(warmup=20 * plan().warmup)
    assert sum(longer.rounds[:2]) == pytest.approx(20 * sum(usual.rounds[:2]), rel=0.05)
    # It calibrates from twenty times the draws, or it would keep the luck of a short one.
    spans, more = (list(np.diff(each.span_ends[AVERAGED - 1 :])) for each in (usual, longer))
    assert more == 20 * spans


@pytest.mark.parametrize("warmup", [0, 3, 100, None])
@pytest.mark.parametrize("draws", [4, 5, 333, None])
@pytest.mark.parametrize("cap", [1, 50, 1000])
def test_two_rounds_give_the_draws_and_only_the_draws_can_exceed_the_cap(warmup, draws, cap):
    made = plan(warmup=warmup, draws=draws, max_sweeps=cap)
    assert made.draws == (draws or made.draws)
    assert 2 * made.draws_per_round - made.draws in (0, 1)
    assert all(sweeps > 0 and sweeps % made.draws_per_round == 0 for sweeps in made.rounds)
    assert sum(made.rounds) <= max(cap, made.draws + 1)
    assert made.span_ends[-1] == made.warmup
    assert min(np.diff(made.span_ends)) > 0


def test_a_costly_fit_has_one_round_to_spare_and_stops_once_settled(monkeypatch):
    assert not plan().thrifty
    monkeypatch.setattr("grnjax.methods.path.plan._CHEAP", 0)
    first, *later = plan().rounds
    assert later == [first, 2 * first]
    assert plan().thrifty
    assert not plan(max_sweeps=10_000).thrifty
