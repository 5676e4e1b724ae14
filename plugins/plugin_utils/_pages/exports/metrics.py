# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""metrics.prom: a run's figures and verdicts, for the textfile collector of Prometheus's node exporter."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._records.finding import errors
from ..._figures.measures import OWN
from ..._gate.gates import every_measure
from ..._runs.comparison import Verdict, fails
from ..._runs.layout import parse_time
from ..._runs.run import Run
from ..._runs.wording import printable

_HELP = {
    "run_info": "The run that these figures are from.",
    "run_label_info": "A label of the run, such as its commit.",
    "run_start_timestamp_seconds": "When the run started.",
    "run_ok": "1 if no board and no job of the run failed.",
    "board_ok": "1 if the board could do its work.",
    "result_ok": "1 if no repeat of the job failed.",
    "figure_seconds": "A time, as the median over the good repeats.",
    "figure_bytes": "An amount of memory, as the median over the good repeats.",
    "figure_joules": "An energy, as the median over the good repeats.",
    "figure_watts": "A power, as the median over the good repeats.",
    "figure_value": "Any other figure, in the unit that its label gives, as the median over the good repeats.",
    "comparison_ok": "1 if the board and job neither fail compare nor stay inconclusive.",
    "comparison_info": "The verdict of compare.",
    "change_ratio": "How a gated figure changed against its baseline. 0.1 is 10% more.",
    "open_change_points": "Steps and drifts for the worse that were neither accepted nor undone.",
}
# Prometheus wants base units.
_UNITS = {"ns": ("seconds", 1e9), "B": ("bytes", 1), "J": ("joules", 1), "mW": ("watts", 1e3)}

_Sample = tuple[str, dict[str, str], float]


def metrics_of(run: Run) -> str:
    # The collector refuses a whole file that has a series twice.
    families: dict[str, dict[str, float]] = {name: {} for name in _HELP}
    for name, labels, value in [*_of_run(run), *_of_results(run), *_of_comparisons(run)]:
        texts = run.secrets.mask_all([str(text or "") for text in labels.values()])
        pairs = ",".join(f'{key}="{_escaped(text)}"' for key, text in zip(labels, texts, strict=True) if text)
        families[name].setdefault(pairs and f"{{{pairs}}}", float(value))
    lines = []
    for name, series in families.items():
        if series:
            lines += [f"# HELP nsight_{name} {_HELP[name]}", f"# TYPE nsight_{name} gauge"]
            lines += [f"nsight_{name}{labels} {value:.15g}" for labels, value in series.items()]
    return "".join(f"{line}\n" for line in lines)


def _escaped(text: str) -> str:
    return printable(text).replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")


def _place(host: str, job: str) -> dict[str, str]:
    """Prometheus keeps the label `job` for itself."""
    return {"board": host, "job_name": job}


def _of_run(run: Run) -> Iterator[_Sample]:
    yield "run_info", {"run_id": run.run_id}, 1
    yield from (("run_label_info", {"name": name, "value": value}, 1) for name, value in run.labels.items())
    if started := parse_time(run.started):
        yield "run_start_timestamp_seconds", {}, int(started.timestamp())
    yield "run_ok", {}, run.status == "ok"
    yield from (("board_ok", {"board": host}, not errors(run.hosts[host])) for host in run.host_names)


def _of_results(run: Run) -> Iterator[_Sample]:
    for result in run.results:
        yield "result_ok", _place(*result.pair), result.ok
        for measure in every_measure(result):
            value = measure.median(result.good)
            labels = {**_place(*result.pair), "figure": measure.label, "name": measure.name}
            if value is not None and measure.unit in _UNITS and measure.subject != OWN:
                yield f"figure_{_UNITS[measure.unit][0]}", labels, value / _UNITS[measure.unit][1]
            elif value is not None:
                yield "figure_value", {**labels, "unit": measure.unit}, value


def _of_comparisons(run: Run) -> Iterator[_Sample]:
    for pair, entry in run.comparisons.items():
        place = _place(*pair)
        yield "comparison_ok", place, not fails(entry) and entry["verdict"] is not Verdict.INCONCLUSIVE
        yield "comparison_info", {**place, "verdict": entry["verdict"]}, 1
        yield "open_change_points", place, sum(point["state"] == "worse" for point in entry["change_points"])
        for check in entry["checks"]:
            if check["change_percent"] is not None:
                labels = {**place, "figure": check["label"], "name": check["name"]}
                yield "change_ratio", labels, check["change_percent"] / 100
