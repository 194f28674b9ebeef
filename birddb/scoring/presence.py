"""The chance that a species is in a bout. Others may be too, so chances need not add up to 1."""

from collections.abc import Sequence

import numpy as np

from birddb.arrays import Floats
from birddb.scoring.bouts import Bout
from birddb.scoring.confidence import Trial

_MOST_CODES, _MOST_SPECIES = 300, 200
_LEAST_CHANCE = 0.01  # Below it, a model proposes hundreds of species for every window.


def features(bout: Bout, audio: Trial, placed: Floats, votes: Floats, species: int) -> Floats:
    """Describe a bout for `chance`.

    Each trait comes twice, the second time scaled by how few species there are, because in a small
    library even a stranger wins most of the votes.

    Args:
        bout: Its species is the one in question.
        audio: Its codes, scored as a query is.
        placed: The scores after the context.
        votes: By species.
        species: How many species have references.
    """
    own = bout.species

    def own_and_rivals(scores: Floats) -> list[float]:
        second, first = np.sort(np.append(np.delete(scores, own), [0, 0]))[-2:]
        return [scores[own], first, second]

    shares = [
        *own_and_rivals(audio.scores),
        *own_and_rivals(bout.around)[:2],
        audio.resemblance[own],
        votes[own],
    ]
    favour = (placed[own] + 1e-9) / (placed.sum() + 1e-9) * audio.scores.sum()
    traits = np.array(
        [
            1,
            *np.log(np.array(shares) + 0.02),
            np.log(min(audio.codes, _MOST_CODES)),
            np.log1p(min(audio.nuisance, 2) ** 4),
            np.log1p(100 * audio.outside),
            bout.windows[0].layer > 0,
            np.log((favour + 0.005) / (audio.scores[own] + 0.005)),
        ]
    )
    return np.concatenate([traits, traits / np.sqrt(min(species, _MOST_SPECIES))])


def chance(described: Floats, weights: Sequence[float]) -> float:
    """Apply a logistic model, as `benchmarks/fit_presence.py` fits it."""
    return probability(float(described @ np.array(weights)))


def probability(logit: float) -> float:
    """Turn log odds into a chance."""
    return float(np.exp(-np.logaddexp(0, -logit)))


def least_logits(thresholds: Sequence[float | None]) -> Floats:
    """Return the logit that reaches each chance. No logit reaches a threshold of None."""
    chances = np.array(thresholds, float).clip(_LEAST_CHANCE, 1 - 1e-9)
    return np.where(np.isnan(chances), np.inf, np.log(chances / (1 - chances)))
