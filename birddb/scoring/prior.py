"""The context prior of Joly et al. (2014), equation 1, with an optional bound on its penalty.

Arrays have three columns: place in km, elevation in metres and time of day in hours.
"""

from dataclasses import dataclass

import numpy as np

from birddb.arrays import Bools, Floats

_NARROWEST = np.array([300.0, 400.0, 3.0])  # A library from one valley says little of ranges.
_WIDTH_IF_UNKNOWN = np.array([1000.0, 700.0, 5.0])
_OUTSIDE_WIDTHS = 1.5


@dataclass(frozen=True)
class Prior:
    """The constants of the prior, which come from cross-validation.

    Attributes:
        width_per_spread: Each Gaussian's width, in spreads of the library's own gaps.
        least_factors: The most that each gap can do to a score. The paper has 0.
    """

    width_per_spread: tuple[float, float, float]
    least_factors: tuple[float, float, float] = (0, 0, 0)

    def widths(self, spreads: Floats) -> Floats:
        """Turn the spread of a library's own gaps into the width of each Gaussian."""
        known = np.maximum(spreads * self.width_per_spread, _NARROWEST)
        return np.where(np.isnan(spreads), _WIDTH_IF_UNKNOWN, known)

    def rescored(self, scores: Floats, gaps: Floats, widths: Floats) -> Floats:
        """Lower each species' score by how far the query is from its nearest record.

        Args:
            scores: From the audio, 0 or more, (species,).
            gaps: (species, 3), NaN where the query or the species lacks the value.
            widths: (3,).
        """
        least = np.array(self.least_factors)
        factors = least + (1 - least) * np.exp(-0.5 * np.square(gaps / widths))
        known = ~np.isnan(factors)
        # A factor of 1 would favour a species with no metadata. It gets its rivals' average
        # instead, weighted by their scores, which leaves its share of the total score as it was.
        weights = known * (scores[:, None] + 1e-12)
        typical = (np.where(known, factors, 0) * weights).sum(axis=0) + ~known.any(axis=0)
        typical /= weights.sum(axis=0) + ~known.any(axis=0)
        combined: Floats = np.where(known, factors, typical).prod(axis=1)
        return scores * combined


BOUNDED = Prior(width_per_spread=(3, 3, 2), least_factors=(0.25, 0.7, 0.7))


def outside(gaps: Floats, widths: Floats) -> Bools:
    """Tell which gaps are wide enough to remark on."""
    return gaps > _OUTSIDE_WIDTHS * widths
