"""`SupportOutputs`."""

from collections.abc import Iterator
from typing import Any

from river import base

from streamlearn.inputs.features import Example
from streamlearn.reuse.base import supports_for_checks
from streamlearn.reuse.panel import Panel
from streamlearn.reuse.supports import Supports
from streamlearn.storage.saving import Saved


class SupportOutputs(Saved, base.Transformer):
    """Replaces an example's features with each support's label. One that abstains is left out.

    Parameters
    ----------
    supports
        Trained classifiers, as for `HNNClassifier`. They learn nothing here.

    Examples
    --------
    >>> from streamlearn import SupportOutputs
    >>> SupportOutputs({"big": lambda x: x["kg"] > 9}).transform_one({"kg": 30})
    {'big': True}
    """

    def __init__(self, supports: Any) -> None:
        self.supports = Supports.of(supports)
        self._panel = Panel(self.supports)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"supports": supports_for_checks()}

    def transform_one(self, x: Example) -> dict[Any, Any]:
        answers = zip(self.supports.names, self._panel.labels(x), strict=True)
        return {name: label for name, label in answers if label is not None}
