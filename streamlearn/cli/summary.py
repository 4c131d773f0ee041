"""The line that a tracking command ends with."""

from dataclasses import dataclass

from streamlearn.cli.notices import counted
from streamlearn.numerics.compile import Array
from streamlearn.tracking.base import Tracker


@dataclass
class Tally:
    """Counts over all of a command's trackers."""

    trackers: int = 0
    points: int = 0
    pieces: int = 0
    worst_error: float = 0.0
    missing: int = 0
    gaps: int = 0
    steps_back: int = 0

    def add_pieces(self, errors: Array) -> None:
        self.pieces += len(errors)
        self.worst_error = float(errors.max(initial=self.worst_error))

    def add_tracker(self, tracker: Tracker) -> None:
        """Count a tracker that has had its last point."""
        self.trackers += 1
        self.points += tracker.n_points
        self.gaps += tracker.n_gaps
        self.steps_back += tracker.n_steps_back

    def line(self, rows: str, skipped: int, tracked: str, unit: str = "", found: str = "") -> str:
        """`tracked` is the noun for what one tracker follows; `found` stands in for pieces."""
        parts = [rows, f"{skipped:,} skipped"]
        if self.trackers > 1:
            parts.append(counted(self.trackers, tracked))
        parts.append(found or counted(self.pieces, "piece"))
        if self.pieces:
            parts.append(f"compression {self.points / self.pieces:,.1f}:1")
            parts.append(f"worst error {self.worst_error:.6g}{unit}")
        events = {
            "missing value": self.missing,
            "gap": self.gaps,
            "backward time step": self.steps_back,
        }
        return ", ".join(parts + [counted(count, noun) for noun, count in events.items() if count])
