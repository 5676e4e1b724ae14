"""summary.md, metrics.prom and summary.csv, each read by a real reader of its format."""

import csv
import json
import re
import subprocess

import pytest
from markdown_it import MarkdownIt

from tests.lab.promtool import promtool
from tests.support.made_up_results import add_run, compare_all, infer, record, row, write_result

NAMES = [
    *("a|b", "a\\|b", "`code` ``", "<img src=x>", "[link](x) ![i](x)", "**bold** _it_ ~~no~~", "__init__ a_b", "&amp;"),
    *("@team|`x`", "#12", "http://host/a_b", ":smile:", "$x$ y$", 'quote" back\\', "two\n# lines", "{} é", "a\\"),
]
FIGURES = {"fps": {"better": "higher", "unit": "/s", "counts": True}}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A compared run with awkward names, of which two differ only in what cannot be printed."""
    results = tmp_path_factory.mktemp("exports")
    for run_id, time in (("before", 1), ("now", 2)):
        rows = [row(name, time) for name in [*NAMES, "bell\x07", "bell\ud800"]]
        summary = {"nvtx": rows, "figures": {"fps": 30}, "telemetry": {"energy_j": 7, "mean_power_mw": 1500}}
        fields = {"labels": {"commit": "abc", NAMES[0]: "=1"}, "figures": FIGURES, "peak_memory_bytes": 2**20}
        add_run(results, run_id, [summary] * 2, ["orin", "<b>*x*"], gate=[{"nvtx": "*"}], **fields)
    compare_all(results)
    return results / "now"


def inlines(path):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(path.read_text())
    return [token.children for token in tokens if token.type == "inline"]


def test_names_stay_text_in_markdown(run):
    parsed = inlines(run / "summary.md")
    texts = ["".join(part.content for part in parts) for parts in parsed]
    assert texts[0] == "Nsight: regressed (2 regressed)" and texts[1].endswith("commit abc, a|b =1")
    assert {f"range {' '.join(name.split())} (median)" for name in NAMES} | {"<b>*x*"} <= set(texts)
    markup = {part.type for parts in parsed for part in parts} - {"text", "code_inline"}
    assert markup == {"strong_open", "strong_close"}
    plain = " ".join(part.content for parts in parsed for part in parts if part.type == "text")
    assert not re.search(r"[@#$]|://|:smile:", plain)


def test_markdown_of_a_large_run_fits_a_comment_and_leads_with_what_failed(results):
    hosts = [f"board{number}-{'x' * 200}" for number in range(40)]
    add_run(results, "before", infer(10, 10), [*hosts, "zed"])
    write_result(results, "now", infer(20, 20), "zed")
    add_run(results, "now", infer(10, 10), hosts)
    assert "41 results, none failed, not compared" in (results / "now/summary.md").read_text()
    compare_all(results)
    text = (results / "now/summary.md").read_text()
    assert len(text) < 65536 and "report.html has the other" in text
    assert text.index("| zed | demo | range infer (median) | 10.0 ms | 20.0 ms | +100.0% |") < text.index("| board0")


def check_metrics(text):
    return subprocess.run([promtool(), "check", "metrics"], input=text, capture_output=True, text=True, check=False)


def test_promtool_accepts_the_metrics_and_names_stay_text(run):
    text = (run / "metrics.prom").read_text()
    checked = check_metrics(text)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    assert check_metrics(text.replace('\\"', '"')).returncode
    series = [line.rpartition(" ")[0] for line in text.splitlines() if not line.startswith("#")]
    assert len(series) == len(set(series))
    names = {json.loads(quoted) for quoted in re.findall(r',name=("(?:\\.|[^"\\])*")', text)}
    assert set(NAMES) <= names


@pytest.mark.parametrize(
    "line",
    [
        'nsight_run_label_info{name="commit",value="abc"} 1',
        'nsight_figure_seconds{board="orin",job_name="demo",figure="range #12 (median)",name="#12"} 0.002',
        'nsight_figure_bytes{board="orin",job_name="demo",figure="peak memory"} 1048576',
        'nsight_figure_watts{board="orin",job_name="demo",figure="mean power"} 1.5',
        'nsight_figure_value{board="orin",job_name="demo",figure="fps",name="fps",unit="/s"} 30',
        'nsight_change_ratio{board="orin",job_name="demo",figure="range #12 (median)",name="#12"} 1',
        'nsight_comparison_ok{board="orin",job_name="demo"} 0',
    ],
)
def test_metrics_are_in_base_units(run, line):
    assert line in (run / "metrics.prom").read_text().splitlines()


def test_a_run_that_failed_has_exports_that_say_so(results):
    write_result(results, "r", [None], status="failed")
    record(results, "r")
    text = (results / "r/metrics.prom").read_text()
    assert check_metrics(text).returncode == 0 and "nsight_run_ok 0" in text and "nsight_figure" not in text
    assert "1 result, 1 failed" in (results / "r/summary.md").read_text()


def test_the_table_ends_with_the_run_and_holds_the_jobs_own_figures(run):
    with (run / "summary.csv").open(newline="") as stream:
        *_, last = csv.DictReader(stream)
    assert list(last)[-3:] == ["run_id", "started", "labels"]
    assert (last["table"], last["name"], last["value"], last["run_id"]) == ("figures", "fps", "30", "now")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", last["started"])
    assert json.loads(last["labels"]) == {"commit": "abc", "a|b": "=1"}
