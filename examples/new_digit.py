"""Learn to tell 7, 8 and 9 from a few examples, with classifiers that know only 0 to 6.

Needs scikit-learn, which ships the digits.
"""

from itertools import combinations

import numpy as np
from river import evaluate, metrics, stream
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier

from streamlearn import HNNClassifier, SupportOutputs

X, y = load_digits(return_X_y=True, as_frame=True)
supports = {
    f"{a} or {b}": RidgeClassifier(alpha=1000).fit(X[y.isin([a, b])], y[y.isin([a, b])])
    for a, b in combinations(range(7), 2)
}
model = SupportOutputs(supports) | HNNClassifier(weighted=True)

# 7 and 8 come first, and 9 joins in mid-stream. Each example is predicted before it is learnt.
rows = np.random.default_rng(0).permutation(y.index[y >= 7])
first, later = [row for row in rows[:90] if y[row] != 9], rows[90:180]
for what, part in {"7 and 8": first, "7, 8 and the new 9": later}.items():
    examples = stream.iter_frame(X.loc[part], y[part])
    print(f"{what}: {evaluate.progressive_val_score(examples, model, metrics.Accuracy())}")

relevance = model["HNNClassifier"].relevance
for name in sorted(relevance, key=relevance.get, reverse=True)[:3]:
    print(f"the support for {name} gives {relevance[name]:.2f} bits")
