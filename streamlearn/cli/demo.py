"""`streamlearn demo`: `track` on a real series that comes with river."""

import os
import sys
from importlib.resources import as_file, files
from pathlib import Path
from typing import Annotated

import typer

from streamlearn.cli.track import track

# In litres a second: just above the ripple of the steady flow.
TOLERANCE = 2.0


def demo(
    plot: Annotated[Path, typer.Option(metavar="FILE", help="The picture, a .png or .svg.")] = Path(
        "streamlearn-demo.png"
    ),
) -> None:
    """Track the hourly water flow through a pipeline, and draw it."""
    # The file behind `river.datasets.WaterFlow`, which is itself slow to import.
    with as_file(files("river") / "datasets" / "water-flow.csv") as path:
        print(f"Tracking river's WaterFlow data to within {TOLERANCE:g} l/s.", file=sys.stderr)
        track(file=path, tolerance=TOLERANCE, output=Path(os.devnull), plot=plot)
    print(f"Wrote {plot}. For your own data: streamlearn track FILE --plot {plot.name}")
