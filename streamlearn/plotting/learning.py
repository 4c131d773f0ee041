"""A learning curve."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from streamlearn.plotting.panel import OPEN_COLOUR, PIECE_COLOUR, POINT_COLOUR, styled
from streamlearn.plotting.scene import Floats

# The first few answers are wild, and would flatten the rest if they set the scale.
_EARLY_SHARE = 0.02


def save_learning_curve(
    rows: Floats, lines: Mapping[str, Floats], metric: str, path: Path, title: str
) -> None:
    """Draw up to three lines: the metric so far, of late, and for a baseline."""
    with styled():
        figure = Figure(figsize=(9, 5), dpi=130, layout="constrained")
        axes = figure.subplots()
        styles = (PIECE_COLOUR, "-", 2.0), (OPEN_COLOUR, "-", 1.0), (POINT_COLOUR, "--", 1.5)
        for (name, values), (colour, dashes, width) in zip(lines.items(), styles, strict=False):
            axes.plot(rows, values, dashes, color=colour, linewidth=width, label=name)
        if lines:
            later = np.array(list(lines.values()))[:, int(_EARLY_SHARE * len(rows)) :]
            if margin := 0.05 * np.ptp(later):
                axes.set_ylim(later.min() - margin, later.max() + margin)
            figure.legend(loc="outside lower center", ncols=len(lines), frameon=False)
        axes.set(title=title, xlabel="rows learnt", ylabel=f"{metric}, before learning each row")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.grid(alpha=0.25)
        figure.savefig(path)
