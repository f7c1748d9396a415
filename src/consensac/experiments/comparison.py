"""The result of a comparison."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from consensac.experiments.pair import Pair
from consensac.experiments.trial import Trial


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every method's runs on every pair. `comparison[pair, method]` is a `Trial`, by their names.

    `swept` names the settings that were swept, and `notes` say how the runs were made.
    """

    pairs: dict[str, Pair] = field(repr=False)
    methods: tuple[str, ...]
    trials: tuple[Trial, ...] = field(repr=False)
    swept: tuple[str, ...]
    model: str
    runs: int
    confidence: float
    notes: tuple[str, ...] = field(repr=False)

    def __getitem__(self, names: tuple[str, str]) -> Trial:
        pair, method = names
        return self._grouped[None, pair][method][0]

    def sweep(self, setting: str, pair: str) -> dict[str, list[Trial]]:
        """For each method that has the setting, its trials on this pair, by rising value."""
        return self._grouped[setting, pair]

    @property
    def inputs(self) -> list[Path]:
        """The files that the pairs came from."""
        return [path for pair in self.pairs.values() for path in pair.files]

    @cached_property
    def _grouped(self) -> dict[tuple[str | None, str], dict[str, list[Trial]]]:
        groups: dict[tuple[str | None, str], dict[str, list[Trial]]] = {}
        for trial in self.trials:
            groups.setdefault((trial.swept, trial.pair), {}).setdefault(trial.method, []).append(trial)
        return groups
