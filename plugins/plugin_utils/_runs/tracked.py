# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The few figures of a result that its run records, so that trends need not open old summaries."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from ...module_utils._records.manifest import Manifest
from ...module_utils._typing import Json
from .._config.gates import Gate
from .gated import covered_measures, recorded_gates, telling_measures
from .measures import OWN, own_measures
from .result import JobResults

Facts = dict[str, Callable[[Manifest], object]]

# What changes the figures whatever the workload does.
CONDITIONS: Facts = {
    "profiler": lambda manifest: manifest["tool"]["name"],
    "profiler version": lambda manifest: manifest["tool"]["version"],
    "power mode": lambda manifest: manifest["conditions"]["power_mode"],
    "clock lock": lambda manifest: manifest["conditions"]["clocks_locked"],
}
_MOST_GATED = 6


def tracked_figures(result: JobResults) -> list[Json]:
    """The headline, the first figures of the gate, and the job's own."""
    gated = covered_measures(result, recorded_gates(result) or [Gate()])[:_MOST_GATED]
    own = [measure for measure in own_measures(result.good) if measure.values(result.good)]
    measures = list(dict.fromkeys([*(gated or telling_measures(result)[:1]), *own]))
    # Kernels that differ only in their template arguments share a label, and would be mixed up from run to run.
    labels = Counter(measure.label for measure in measures)
    return [
        {
            "label": measure.label,
            "unit": measure.unit,
            "value": measure.median(result.good),
            "higher_is_better": measure.higher_is_better,
            "gated": measure in gated,
            "own": measure.subject == OWN,
        }
        for place, measure in enumerate(measures)
        if labels[measure.label] == 1 or not place
    ]


def conditions_of(result: JobResults) -> str:
    return " ".join(str(fact(result.manifest)) for fact in CONDITIONS.values())


def read_tracked(digest: Json) -> list[Json]:
    """An earlier release recorded only the headline."""
    stored = digest.get("figures") or filter(None, [digest["headline"]])
    return [
        {
            "label": str(figure["label"]),
            "key": str(figure.get("key") or figure["label"]),
            "unit": str(figure["unit"]),
            "value": figure["value"] + 0,
            "higher_is_better": bool(figure.get("higher_is_better", figure["label"] == "throughput")),
            "gated": bool(figure.get("gated", True)),
            "own": bool(figure.get("own")),
        }
        for figure in stored
    ]
