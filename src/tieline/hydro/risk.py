"""The risk measure that SDDP applies at every stage."""

from dataclasses import dataclass

import numpy as np

from tieline.common.arrays import Floats


@dataclass(frozen=True)
class Risk:
    """(1 − weight) × mean + weight × CVaR, the mean of the worst `share` of the outcomes."""

    weight: float = 0.0
    share: float = 0.1

    @property
    def is_neutral(self) -> bool:
        return self.weight == 0 or self.share == 1

    def probabilities(self, costs: Floats) -> Floats:
        """Those under which the mean of equally likely costs is their risk."""
        count = len(costs)
        probabilities = np.full(count, (1 - self.weight) / count)
        if self.weight:
            tail = np.clip(self.share * count - np.arange(count), 0, 1) / (self.share * count)
            probabilities[np.argsort(-costs, kind="stable")] += self.weight * tail
        return probabilities
