"""What the edge move learns to propose."""

import numpy as np
import pytest

from grnjax.methods.path.proposal import adapted, first_proposal, proposed
from grnjax.methods.path.start import start_of
from tests.path.small import small_problem

pytestmark = pytest.mark.usefixtures("x64", "unoptimised")


def test_most_proposals_lie_near_the_weighted_mean_of_the_responses_that_were_tried():
    problem = small_problem()
    shape = problem.model.knowledge.allowed.shape
    proposal = first_proposal(problem.model, np.zeros(shape))
    for probability, response in ((0.05, [9, 1, 0]), (0.15, [3, 1, 1])):
        tally = np.zeros((shape[0], 4, shape[1]))
        tally[2, :, 0] = probability * np.array([1, *response])
        proposal = adapted(problem.model, proposal, tally)

    uniform = np.random.default_rng(0).random((5, 3, 40_000))
    regulator, response = proposed(start_of(problem).pooled, proposal, uniform)
    learnt, other = (
        np.asarray(response.threshold_log_odds)[2, regulator[2] == each] for each in (0, 1)
    )
    # The first counts 0.6 × 0.05, so the mean is 4. The other 40% follow the prior, about 0.
    assert learnt.mean() == pytest.approx(0.6 * 4, abs=0.05)
    assert other.mean() == pytest.approx(0, abs=0.05)
    assert len(learnt) > len(other)
