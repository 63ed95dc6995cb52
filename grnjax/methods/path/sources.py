"""What can act on a gene in the model: transcripts, latent activities and stimuli.

A regulator whose known targets do not follow its transcript gets a latent activity. It is estimated
from those targets alone, and then joins the data as one more gene: its regulator's targets read it,
and its own sources are its transcript and the stimuli.
"""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.special import logit

from grnjax.data.activities import with_activities
from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.data.scale import from_concentration
from grnjax.methods.path.design import Knowledge
from grnjax.methods.path.knockouts import knockout_evidence
from grnjax.methods.path.pairwise import pairwise_of
from grnjax.methods.path.regulons import Regulons, activities_of, regulons_of
from grnjax.methods.path.rough import Levels, Rough

_STIMULUS_PROBABILITY, _TRANSCRIPT_PROBABILITY, _TRANSCRIPT_POSITIVE = 0.25, 0.5, 0.9
# Flexible knowledge is never certain.
_STRONGEST_BELIEF = 0.95
# So many that Poisson noise is none of an activity's.
_ACTIVITY_COUNTS = 1e4
_FEWEST_LISTED = 64


class Sources(NamedTuple):
    """In the order of the edge table's matrices: regulators, then stimuli."""

    names: tuple[str, ...]
    kinds: tuple[str, ...]
    known: Candidates
    """With these columns only."""
    transcripts: Int[np.ndarray, " regulators"]
    """Among the genes; -1 for an unmeasured regulator."""
    latent: Int[np.ndarray, " latent"]
    """Among the regulators."""
    usual: float
    """An edge's probability before anything is known."""
    regulons: Regulons
    knockouts: Float[np.ndarray, "genes regulators"]
    """An edge's probability by its regulator's knockout alone, with its sign."""

    @property
    def acting(self) -> Int[np.ndarray, " regulators"]:
        """What each regulator's targets read, among the modelled genes."""
        acting = self.transcripts.copy()
        acting[self.latent] = len(self.known.allowed) + np.arange(len(self.latent))
        return acting

    @property
    def hub_shape(self) -> float:
        """That of a negative binomial with the spread of the regulators' numbers of known targets.

        Two standard errors are added to the spread, so that a small prior rules out no hubs.
        """
        counts = np.sum(self.known.belief[:, : len(self.transcripts)] > 0, axis=0)
        excess = max(counts.var() - counts.mean(), 0) + counts.mean() * np.sqrt(8 / len(counts))
        return float(counts.mean() ** 2 / (excess + 1e-9))


def sources_of(data: Dataset, edges: Candidates, rough: Levels, expected: float) -> Sources:
    genes, stimuli = len(data.genes), np.arange(len(data.genes), len(data.sources))
    regulators = np.setdiff1d(np.flatnonzero(edges.allowed.any(axis=0)), stimuli)
    # The kernels need one regulator, even if it is allowed nowhere.
    regulators = regulators if regulators.size else np.zeros(1, int)
    columns, count = np.append(regulators, stimuli), len(regulators)
    known = edges.mapped(lambda matrix: matrix[:, columns])
    transcripts = np.where(regulators < genes, regulators, -1)
    allowed = known.allowed[:, :count]
    usual = min(expected / max(allowed.sum(axis=1).max(), 1), 0.4)

    pairwise, measured = np.full(allowed.shape, usual / 4), transcripts >= 0
    if measured.any():
        pairwise[:, measured] = pairwise_of(data, rough, transcripts[measured]).probability(usual)
    present, sign = known.belief[:, :count] > 0, known.sign[:, :count]
    regulons = regulons_of(data, rough, present, sign, allowed, transcripts, pairwise)
    everyone = (*data.sources, *edges.unmeasured)
    names = tuple(everyone[each] for each in columns)
    return Sources(
        names,
        (*np.where(measured, "gene", "unmeasured").tolist(), *["stimulus"] * len(stimuli)),
        known,
        transcripts,
        np.flatnonzero(regulons.strays | ~measured),
        usual,
        regulons,
        knockout_evidence(data, rough, names[:count], expected),
    )


def modelled_data(data: Dataset, sources: Sources, rough: Rough) -> Dataset:
    """The data with the latent activities, as if these had been measured in the same samples."""
    latent, known = sources.latent, sources.known
    if not latent.size:
        return data
    logs = activities_of(
        rough.levels,
        known.belief[:, latent] > 0,
        known.sign[:, latent],
        sources.transcripts[latent],
    )
    levels = np.exp(logs + rough.loading[:, None]) / rough.depth_correction[:, None]
    if data.size_factor is not None:
        levels *= _ACTIVITY_COUNTS * data.size_factor[:, None]
    names = [sources.names[each] for each in latent]
    values = from_concentration(levels, str(data.scale))
    # There the activity is what was left of it, and its targets would only show their floor.
    for each in data.interventions:
        if each.gene in names and each.remaining == 0 and len(data.experiments) > 1:
            values[data.experiment == each.experiment, names.index(each.gene)] = np.nan
    return with_activities(data, names, np.where(np.isnan(values).all(axis=0), 1, values))


def knowledge_of(
    sources: Sources, regulators: Int[np.ndarray, " read"], genes: int
) -> tuple[Knowledge, Int[np.ndarray, " sources"]]:
    """Over the model's `genes` and its `regulators`. Also the column there of each source.

    A belief closes that share of the gap between an edge's usual probability and certainty.
    """
    known, read = sources.known, len(regulators)
    measured, stimuli = len(known.allowed), sources.kinds.count("stimulus")
    columns = np.append(np.searchsorted(regulators, sources.acting), read + np.arange(stimuli))

    def spread(matrix: np.ndarray) -> np.ndarray:
        whole = np.zeros((genes, read + stimuli), matrix.dtype)
        whole[:measured, columns] = matrix
        return whole

    known = known.mapped(spread)
    is_stimulus = np.arange(read + stimuli) >= read
    usual = np.where(is_stimulus, _STIMULUS_PROBABILITY, sources.usual)
    belief = np.clip(known.belief, -_STRONGEST_BELIEF, _STRONGEST_BELIEF)
    probability = usual + belief * np.where(belief > 0, 1 - usual, usual)
    positive = (1 + known.sign * np.where(known.required, 1, belief)) / 2
    informed = (belief != 0) | is_stimulus

    rows, transcripts = sources.acting[sources.latent], sources.transcripts[sources.latent]
    own = rows[transcripts >= 0], np.searchsorted(regulators, transcripts[transcripts >= 0])
    known.allowed[rows, read:] = known.allowed[own] = informed[own] = True
    probability[own], positive[own] = _TRANSCRIPT_PROBABILITY, _TRANSCRIPT_POSITIVE

    # The padding is a gene's edge to itself, which no evidence speaks of.
    flexible = np.argwhere(known.evidence)
    room = max(_FEWEST_LISTED, 1 << len(flexible).bit_length())
    flexible = np.vstack([flexible, np.tile([regulators[0], 0], (room - len(flexible), 1))])
    fields: dict[str, Any] = {
        "allowed": known.allowed,
        "required": known.required,
        "informed": informed,
        "log_odds": logit(probability),
        "positive_share": positive,
        "usual_log_odds": logit(usual),
        "evidence": known.evidence,
        "flexible": flexible.T,
    }
    return Knowledge(**fields), columns
