"""Print every figure beside its peer, as Markdown tables."""

import argparse
import importlib
from pathlib import Path

PARTS = [
    "signals",
    "command",
    "curves",
    "curve_command",
    "live",
    "paper_reuse",
    "hamming",
    "supra",
    "affine",
    "rbf",
    "classifier",
    "mixtures",
    "surface",
    "trees",
    "changes",
    "forecast",
    "shards",
    "engines",
    "resume",
    "learn",
    "interfaces",
    "stress",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, required=True, help="see docs/benchmarks.md")
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
arguments = parser.parse_args()
for part in arguments.parts or PARTS:
    print(f"\n## {part.replace('_', ' ').capitalize()}\n")
    print("| what | streamlearn | peer | target | met |\n|---|---|---|---|---|")
    for *cells, met in importlib.import_module(f"bench.{part}").rows(arguments.data):
        cells.append({True: "yes", False: "**no**", None: ""}[met])
        print("|", " | ".join(cells), "|", flush=True)
