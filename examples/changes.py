"""Trend features and a change detector in one pipeline.

A pump's alarm goes off while its pressure is rising, which the noisy reading alone does not show.
Halfway through, the alarm is rewired to falling pressure. The detector sees the errors jump, and
the classifier starts again.
"""

import numpy as np
from river import drift, evaluate, metrics, naive_bayes

from streamlearn import ChangeDetector, TrendFeatures


def pump(size=6000):
    random, pressure = np.random.default_rng(0), 50.0
    for step in range(size):
        rising = step // 150 % 2 == 0
        pressure += 0.2 if rising else -0.2
        yield {"pressure": pressure + random.normal(0, 0.3)}, rising == (step < size // 2)


def retraining():
    return drift.DriftRetrainingClassifier(
        naive_bayes.GaussianNB(), ChangeDetector(), train_in_background=False
    )


for name, model in {
    "the reading alone": naive_bayes.GaussianNB(),
    "with its trend": TrendFeatures("pressure") | naive_bayes.GaussianNB(),
    "and a detector": TrendFeatures("pressure") | retraining(),
}.items():
    print(name, evaluate.progressive_val_score(pump(), model, metrics.Accuracy()))
