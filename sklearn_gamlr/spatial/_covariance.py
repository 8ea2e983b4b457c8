"""A column's fitted parameters, near the data and across its gaps."""

from typing import Any, NamedTuple

import numpy as np

from .._inputs import Floats


class Covariance(NamedTuple):
    """One value of each, or one for each query. The noises are shares of the signal's variance."""

    ranges: Floats  # on each axis
    nugget: Any  # each row's own noise
    site_effect: Any = 0.0  # the noise that a site's rows share
    variance: Any = 1.0
    error: float = np.nan  # the root mean square, on the left-out rows that it was fitted to

    def towards(self, other: "Covariance", weights: Floats) -> "Covariance":
        """For each query, a weighted geometric mean of the two."""

        def mix(own: Any, far: Any, weight: Floats) -> Floats:
            return np.asarray(own ** (1 - weight) * far**weight)

        ranges = mix(self.ranges, other.ranges, weights[:, np.newaxis])
        variance = mix(self.variance, other.variance, weights)
        # A site effect may be zero, so it is the sum of the noises that is mixed.
        noise = mix(self.nugget + self.site_effect, other.nugget + other.site_effect, weights)
        nugget = mix(self.nugget, other.nugget, weights)
        return Covariance(ranges, nugget, np.maximum(noise - nugget, 0), variance)
