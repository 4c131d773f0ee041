"""The unsupervised mixtures beside river's detectors and clusterers, and a kernel estimate."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from river import anomaly, cluster
from river.preprocessing import MinMaxScaler, StandardScaler
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from bench import mixture_sets as sets
from bench.affine import flatness_row
from bench.table import Row, speed_row
from streamlearn import MixtureAnomalyDetector, MixtureClusterer, MixtureDensity

DETECTORS = {
    "HalfSpaceTrees": lambda: MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0),
    "LODA": lambda: anomaly.LODA(seed=0),
    "scaled LODA": lambda: StandardScaler() | anomaly.LODA(seed=0),
}
ASKED = 500


def dbstream(radius, overlap, width):
    return cluster.DBSTREAM(radius * width**0.5, 0.001, 100, overlap)


def denstream(radius, width):
    return cluster.DenStream(0.01, 0.5, 5, radius * width**0.5, 100, 100)


# River's defaults suit few of these sets. Radii are in standard deviations of each feature.
CLUSTERERS = {
    "DBSTREAM": [partial(dbstream, *each) for each in product((0.35, 0.5, 0.7, 0.9), (0.1, 0.3))],
    "DenStream": [partial(denstream, radius) for radius in (0.35, 0.5, 0.7)],
}


def detect(model, points, labels):
    """The AUC of scoring each example before learning it, and the seconds for one."""
    examples, scores, start = sets.examples(points), [], time.process_time()
    for x in examples:
        scores.append(model.score_one(x))
        model.learn_one(x)
    elapsed = time.process_time() - start
    return roc_auc_score(labels, scores), elapsed / len(labels)


def group(model, points, labels):
    """The adjusted Rand index after one pass, and the seconds to learn and to predict one."""
    examples, start = sets.examples(points), time.process_time()
    for x in examples:
        model.learn_one(x)
    learnt = time.process_time()
    found = [model.predict_one(x) for x in examples[:ASKED]]
    elapsed = (learnt - start) / len(examples) + (time.process_time() - learnt) / len(found)
    return adjusted_rand_score(labels[:ASKED], found), elapsed


def in_turn(model, points):
    """The seconds to predict and then learn one, as river's evaluation does, early in a stream."""
    examples, start = sets.examples(points[:ASKED]), time.process_time()
    for x in examples:
        model.predict_one(x)
        model.learn_one(x)
    return (time.process_time() - start) / len(examples)


def anomaly_rows(what, cases, margin):
    detect(MixtureAnomalyDetector(), *cases[0][1:])
    ours = np.array([detect(MixtureAnomalyDetector(), *case[1:]) for case in cases])
    peers = {
        name: np.array([detect(make(), *case[1:]) for case in cases])
        for name, make in DETECTORS.items()
    }
    best = np.max([each[:, 0] for each in peers.values()], axis=0)
    if margin:
        for (name, *_), auc, peer in zip(cases, ours[:, 0], best, strict=True):
            yield Row(f"anomaly AUC, {name}", f"{auc:.3f}", f"the best {peer:.3f}", "", None)
    name = max(peers, key=lambda name: peers[name][:, 0].mean())
    auc, peer = ours[:, 0].mean(), peers[name][:, 0].mean()
    text = f"{name} {peer:.3f}; the best for each set {best.mean():.3f}"
    verdict = (f"+{margin}", bool(auc >= peer + margin)) if margin else ("", None)
    yield Row(what, f"{auc:.3f}", text, *verdict)
    for name, each in peers.items() if margin else ():
        yield speed_row("score and learn", name, zip(ours[:, 1], each[:, 1], strict=True), 1, "row")


def cluster_rows(kind, cases, peers=CLUSTERERS):
    """Each peer has the setting with the best mean index on these very sets."""
    group(MixtureClusterer(), *cases[0][1:])
    ours = np.array([group(MixtureClusterer(), *case[1:]) for case in cases])
    index = ours[:, 0].mean()
    for name in peers:
        makers = CLUSTERERS[name]
        runs = np.array(
            [
                [group(StandardScaler() | make(x.shape[1]), x, y) for _, x, y in cases]
                for make in makers
            ]
        )
        best = runs[runs[..., 0].mean(axis=1).argmax()]
        peer, each = best[:, 0].mean(), runs[..., 0].max(axis=0).mean()
        text = f"{name} {peer:.3f}; tuned for each set {each:.3f}"
        what = f"adjusted Rand index, {len(cases)} {kind}"
        yield Row(what, f"{index:.3f}", text, "the peer's", bool(index >= peer))
        times = zip(ours[:, 1], best[:, 1], strict=True)
        yield speed_row("learn all, then predict", name, times, 2, "row")
        make = makers[runs[..., 0].mean(axis=1).argmax()]
        times = [
            (in_turn(MixtureClusterer(), x), in_turn(StandardScaler() | make(x.shape[1]), x))
            for _, x, _ in cases
        ]
        yield speed_row("predict and learn in turn", name, times, 2, "row")


def round_kernels(train, test):
    """The mean log density of a kernel estimate whose width is chosen by leaving one out."""

    def mean_log(squares, width):
        scale = np.log(len(train)) + train.shape[1] * np.log(2 * np.pi * width**2) / 2
        return logsumexp(-squares / (2 * width**2), axis=1).mean() - scale

    within = cdist(train, train, "sqeuclidean")
    np.fill_diagonal(within, np.inf)
    width = max(np.geomspace(0.015, 0.15, 25), key=partial(mean_log, within))
    return mean_log(cdist(test, train, "sqeuclidean"), width)


def curve_row(size):
    train, test, model = sets.curve(size, 0), sets.curve(2000, 1), MixtureDensity()
    for x in sets.examples(train):
        model.learn_one(x)
    ours = np.mean([model.log_density_one(x) for x in sets.examples(test)])
    peer, pieces = round_kernels(train, test), len(model.pieces)
    return Row(
        f"held-out log-likelihood, {size:,} points of a curve",
        f"{ours:.2f} with {pieces} pieces",
        f"round kernels {peer:.2f}",
        f"above, with {size // 10}",
        bool(ours > peer and pieces <= size / 10),
    )


def endless(kind, size):
    model, random = kind(), np.random.default_rng(0)
    for _ in range(size // 1000):
        for x in sets.examples(random.normal(6 * random.integers(3, size=(1000, 1)), 1, (1000, 4))):
            model.learn_one(x)


def rows(data: Path) -> Iterator[Row]:
    yield from anomaly_rows("their mean", list(sets.anomalies(data / "anomaly")), 0.05)
    yield from anomaly_rows("mean AUC, tables with a rare class", list(sets.rare_classes()), None)
    yield from cluster_rows("tables", list(sets.tables()), ["DBSTREAM"])
    # DenStream takes minutes over the whole tables.
    short = [(name, x[:1000], y[:1000]) for name, x, y in sets.tables()]
    yield from cluster_rows("tables cut to 1,000 rows", short, ["DenStream"])
    yield from cluster_rows("shapes", list(sets.shapes()))
    yield from map(curve_row, (300, 1000, 3000))
    for kind in (MixtureDensity, MixtureClusterer):
        endless(kind, 1000)
        yield flatness_row(
            f"1e5 to 1e6 examples, `{kind.__name__}`",
            lambda size, kind=kind: partial(endless, kind, size),
        )
