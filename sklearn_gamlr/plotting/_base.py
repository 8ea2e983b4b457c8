"""What the plots share: axes, labels, and the frame of log alpha and df."""

from typing import Any

import numpy as np

from .._inputs import Floats

# Users' names are drawn as they are, never as mathematics.
AS_TEXT = {"parse_math": False, "usetex": False}
LONGEST_LABEL = 32


def get_axes(ax: Any) -> Any:
    if ax is not None:
        return ax
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError(
            'Plots need the "plot" extra, which is matplotlib. Run: pip install matplotlib'
        ) from error
    return plt.subplots(layout="constrained")[1]


def shorten(label: str) -> str:
    label = " ".join(label.split())
    half = LONGEST_LABEL // 2
    return label if len(label) <= LONGEST_LABEL else f"{label[:half]}…{label[1 - half :]}"


class BaseDisplay:
    alphas: Floats
    df: Floats

    def _start(self, ax: Any, ylabel: str) -> Floats:
        """Set up the axes, with the path running left to right. Return log alpha, or NaN at 0."""
        (shown,) = (self.alphas > 0).nonzero()
        if not len(shown):
            raise ValueError("This path has only alpha=0, so there is nothing to plot against.")
        ax = get_axes(ax)
        x = np.log(np.where(self.alphas > 0, self.alphas, np.nan))
        self.ax_, self.figure_ = ax, ax.figure
        ax.xaxis.set_inverted(True)
        ax.set_xlabel("log alpha")
        ax.set_ylabel(ylabel, **AS_TEXT)
        ticks = np.unique(shown[np.linspace(0, len(shown) - 1, 7).round().astype(int)])
        self.df_axis_ = ax.secondary_xaxis("top", xlabel="degrees of freedom")
        self.df_axis_.set_xticks(x[ticks], [f"{df:.0f}" for df in self.df[ticks]])
        return x
