"""What nsys stats and ncu print, as text and CSV, and as spreadsheets and PowerShell save it."""

import csv
import io
import random
import re
import time

import pytest

from tests.unit.analysis.test_trtexec import EIGHT, PROFILE, SEVEN, TABLES, times

STATS_HEADER = "Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Name\n"
STATS = STATS_HEADER + "100.0,3000,2,1500.0,1500.0,1000,2000,707.1,k\n"
LARGE_STATS = STATS_HEADER + (
    '99.9,1234567890,1500,823045.3,823000.5,1000,2000000,707.1,"void k<int, 2>(a; b)"\n'
    "0.1,1234000,1000,1234.0,1234.0,999,1500,0.5,other\n"
)
STATS_TEXT = """\
[3/8] Executing 'nvtx_sum' stats report

 Time (%)  Total Time (ns)  Instances  Avg (ns)  Med (ns)  Min (ns)  Max (ns)  StdDev (ns)   Style      Range
 --------  ---------------  ---------  --------  --------  --------  --------  -----------  --------  ---------
     75.0            3,000          2   1,500.0   1,500.0     1,000     2,000        707.1  PushPop   :load  all
     25.0            1,000          1   1,000.0   1,000.0     1,000     1,000          0.0  StartEnd  :load  all

 ** CUDA GPU Kernel Summary (gpukernsum):

 Time (%)  Total Time (us)  Instances  Avg (us)  Med (us)  Min (us)  Max (us)     GridXYZ         BlockXYZ     Name
 --------  ---------------  ---------  --------  --------  --------  --------  --------------  --------------  ----
     50.0            3.000          2     1.500     1.500     1.000     2.000     8   32   16  1024 1024    1  a<…
     50.0            3.000          2     1.500     1.500     1.000     2.000     8   32   16   256    1    1  a<…

 ** CUDA GPU MemOps Summary (by Size) (cuda_gpu_mem_size_sum):

 Total (MB)  Count  Avg (MB)  Med (MB)  Min (MB)  Max (MB)  StdDev (MB)      Operation
 ----------  -----  --------  --------  --------  --------  -----------  ------------------
     63.713    160     0.398     0.398     0.398     0.398        0.000  [CUDA memcpy DtoD]
"""
OLD_STATS_TEXT = """\
CUDA API Statistics (nanoseconds)

Time(%)  Total Time  Calls  Average  Minimum  Maximum  Name
-------  ----------  -----  -------  -------  -------  ----------
  100.0        3000      2   1500.0     1000     2000  cudaMalloc
Generating CUDA Memory Operation Statistics...

Time(%)  Total Time  Operations  Average  Minimum  Maximum  Name
-------  ----------  ----------  -------  -------  -------  ------------------
  100.0         500           1    500.0      500      500  [CUDA memcpy HtoD]
"""
NCU_SUMMARY = (
    '"Process ID","Process Name","Host Name","Kernel Name","Block Size","Grid Size","Device","CC","Invocations",'
    '"Section Name","Metric Name","Metric Unit","Minimum","Maximum","Average"\n'
    '"1","app","127.0.0.1","k","(64, 1, 1)","(1, 1, 1)","0","8.7","2","GPU Speed Of Light Throughput","Duration","us",'
    '"10.00","30.00","20.00"\n'
)
NCU_SUMMARY_TEXT = """\
[1] app@127.0.0.1
  k(float *) (1, 1, 1)x(64, 1, 1), Device 0, CC 8.7, Invocations 2
    Section: GPU Speed Of Light Throughput
    Metric Name Metric Unit Minimum Maximum Average
    Duration             us   10.00   30.00   20.00
"""
OLD_NCU_TEXT = """\
[1] app@127.0.0.1
  k(float *), 2020-Nov-02 19:24:33, Context 1, Stream 7
    Section: GPU Speed Of Light
    Duration                 usecond     10,00
  k(float *), 2020-Nov-02 19:24:34, Context 1, Stream 7
    Section: Command line profiler metrics
    gpu__time_duration.sum   nsecond    30.000
"""
NCU_DETAILS = """\
"ID","Kernel Name","Section Name","Metric Name","Metric Unit","Metric Value"
"0","k<int, 2>","Memory","Memory Throughput","Gbyte/s","400"
"0","k<int, 2>","SOL","Duration","us","1000.50"
"0","k<int, 2>","SOL","Memory Throughput","%","10.00"
"1","k<int, 2>","SOL","Duration","ns","3001500"
"1","k<int, 2>","SOL","Memory Throughput","%","50.00"
"1","k<int, 2>","Occupancy","Achieved Occupancy","%","n/a"
"""
NCU_RAW = '"ID","Kernel Name","gpu__time_duration.sum"\n"","","us"\n"0","k","10.00"\n"1","k","30.00"\n'


def figures(inspection, table="kernels", keys=("name", "count", "total_ns")):
    return [tuple(row[key] for key in keys) for row in inspection.summary.tables[table]]


@pytest.mark.parametrize(
    ("text", "kind", "told"),
    [
        (STATS, "nsys-stats", "2 kernels in 3.00 µs"),
        (STATS.replace(",", " | "), "nsys-stats", "2 kernels in 3.00 µs"),
        (STATS.replace("(ns)", "(ms)"), "nsys-stats", "2 kernels in 3.00 s"),
        (STATS.replace("Instances", "Num Calls").replace(",k", ",cuInit"), "nsys-stats", "2 CUDA API calls"),
        (STATS.replace("Instances", "Num Calls").replace(",k", ",poll"), "nsys-stats", "2 OS calls"),
        (STATS.replace("Name", "Category,Operation").replace(",k", ",CUDA_KERNEL,k"), "nsys-stats", "2 kernels"),
        (NCU_SUMMARY, "ncu-csv", "2 kernels in 40.0 µs"),
        (NCU_RAW, "ncu-csv", "2 kernels in 40.0 µs"),
        (NCU_SUMMARY_TEXT, "ncu-text", "2 kernels in 40.0 µs, most of all k "),
        (
            re.sub(r" \(1, 1.*", ", Block Size 64, Grid Size 1, Device 0, 2 invocations", NCU_SUMMARY_TEXT),
            "ncu-text",
            "2 kernels in 40.0 µs",
        ),
        (OLD_NCU_TEXT, "ncu-text", "2 kernels in 40.0 µs, most of all k "),
        (PROFILE, "trtexec-profile", "1 layer in 2.00 ms for each inference, most of all conv"),
        (times(), "trtexec-times", "median latency 2.50 ms"),
        (SEVEN, "log", "median latency 3.00 ms, 2.80 ms on the GPU, 320 inferences a second"),
        (TABLES["8"], "log", "2 layers in 2.00 ms"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_format_in_each_encoding(inspect, text, kind, told, encoding):
    inspection = inspect(text.replace("\n", "\n" if encoding == "utf-8" else "\r\n").encode(encoding))
    assert (inspection.format, inspection.codes) == (kind, []) and told in inspection.told
    assert (inspection.folder / "summary.json").is_file()


def test_what_a_summary_of_ncu_does_not_give_is_unknown(inspect):
    keys = ("count", "min_ns", "max_ns", "mean_ns", "median_ns", "stddev_ns", "compute_percent")
    assert figures(inspect(NCU_SUMMARY), keys=keys) == [(2, 10000, 30000, 20000, None, None, None)]


def test_ncu_csv_in_mixed_units_among_other_lines(inspect):
    text = "==PROF== Connected\n" + NCU_DETAILS + 'the workload says "hello\n"2","untimed","Custom","inst","inst","5"'
    inspection = inspect(text)
    keys = ("name", "count", "min_ns", "max_ns", "memory_percent", "occupancy_percent")
    assert figures(inspection, keys=keys) == [("k<int, 2>", 2, 1000500, 3001500, 40, None)]
    assert inspection.codes == ["no_durations"]


def test_nsys_stats_as_text_beside_the_workloads_own_figures(inspect):
    inspection = inspect(EIGHT + STATS_TEXT)
    assert inspection.codes == [] and inspection.summary.latency["median_ns"] == 3e6
    keys = ("name", "count", "total_ns", "min_ns", "max_ns", "median_ns")
    assert figures(inspection, "nvtx", keys) == [("load  all", 3, 4000, 1000, 2000, None)]
    assert figures(inspection, "kernels", keys) == [("a<…", 2, 3000, 1000, 2000, 1500)] * 2
    assert figures(inspection, "memcpy") == []


@pytest.mark.parametrize("text", [STATS_TEXT, NCU_SUMMARY_TEXT, EIGHT + TABLES["8"]], ids=["nsys", "ncu", "trtexec"])
def test_text_that_was_copied_from_a_web_page(inspect, text):
    assert inspect(text.replace(" ", "\xa0")).summary.document() == inspect(text).summary.document()


def test_nsys_stats_of_old_versions_from_a_containers_log(inspect):
    inspection = inspect("".join(f"app_1  | {line}\n" for line in OLD_STATS_TEXT.splitlines()))
    assert figures(inspection, "cuda_api", ("name", "total_ns", "median_ns")) == [("cudaMalloc", 3000, None)]
    assert figures(inspection, "memcpy") == [("[CUDA memcpy Host-to-Device]", 1, 500)]


def resaved(text, delimiter=",", decimal=".", thousands="", arrange=lambda rows: rows):
    def cell(value):
        whole, point, fraction = value.partition(".")
        if not re.fullmatch(r"\d+(\.\d+)?", value):
            return value
        fraction = fraction.rstrip("0")
        return f"{int(whole):,}".replace(",", thousands) + (decimal + fraction if point and fraction else "")

    saved = io.StringIO()
    csv.writer(saved, delimiter=delimiter).writerows(
        arrange([list(map(cell, row)) for row in csv.reader(text.splitlines())])
    )
    return saved.getvalue()


SPREADSHEETS = {
    "American": {"thousands": ","},
    "German": {"delimiter": ";", "decimal": ",", "thousands": "."},
    "French": {"delimiter": ";", "decimal": ",", "thousands": "\u202f"},
    "Swiss": {"delimiter": ";", "thousands": "'"},
    "tabs": {"delimiter": "\t"},
    "sorted": {"arrange": lambda rows: rows[:1] + sorted(rows[1:], key=lambda row: row[-1])},
    "columns moved": {"arrange": lambda rows: [row[::-1] for row in rows]},
    "title and sum": {"arrange": lambda rows: [["Run 7"], [], *rows, ["Total", "", "12"]]},
    "in one column": {
        "delimiter": ";",
        "arrange": lambda rows: [[",".join(f'"{cell}"' for cell in row)] for row in rows],
    },
}


@pytest.mark.parametrize(
    "text", [LARGE_STATS, NCU_DETAILS, NCU_SUMMARY, NCU_RAW], ids=["nsys", "details", "summary", "raw"]
)
@pytest.mark.parametrize("way", SPREADSHEETS)
def test_a_spreadsheet_changes_no_figure(inspect, text, way):
    expected = inspect(text).summary.document()
    inspection = inspect(resaved(text, **SPREADSHEETS[way]))
    assert inspection.codes == [] and inspection.summary.document() == expected


def test_a_number_that_could_be_either_is_refused(inspect):
    inspection = inspect(NCU_RAW.replace("10.00", "1,234").replace("30.00", "30"))
    assert inspection.codes == ["figures_unreadable"] and inspection.summary is None
    assert "Line 3 of sent has 1,234" in inspection.told
    assert figures(inspect(NCU_RAW.replace("10.00", "1,234"))) == [("k", 2, 1264000)]
    assert figures(inspect(NCU_RAW.replace("10.00", "1,234").replace("30.00", "30,5"))) == [("k", 2, 31734)]


@pytest.mark.parametrize(
    ("text", "code", "told"),
    [
        (LARGE_STATS.replace("1234000", "#VALUE!"), "figures_incomplete", "the first on line 3"),
        (LARGE_STATS.replace("1234.0,1234.0", "1.234.000,1234.0"), "figures_incomplete", "the first on line 3"),
        (LARGE_STATS.replace("1234567890", "1.23E+09"), "figures_ambiguous", "line 2 has 1.23E+09"),
        (STATS.replace("100.0", "60.0"), "figures_incomplete", "60% of the time"),
        (STATS + STATS, "figures_ambiguous", "several tables of kernels"),
        (STATS_TEXT.replace("Range\n", "Bereich\n"), "figures_incomplete", "columns on line 3"),
        (NCU_DETAILS.replace("1000.50", "01. Jun"), "figures_incomplete", "the first on line 3"),
        (NCU_DETAILS.replace('"us"', '"cycle"'), "figures_incomplete", "the first on line 3"),
        (NCU_RAW.replace('"","","us"\n', ""), "figures_unreadable", "row of units"),
        (NCU_SUMMARY_TEXT + "    Duration  us  1.00  1.00  1.00\n", "figures_incomplete", "line 6"),
        (SEVEN + EIGHT, "figures_ambiguous", "2 runs"),
        ("```json\n" + PROFILE, "figures_unreadable", "not as trtexec writes it"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_what_cannot_be_trusted_is_said(inspect, text, code, told):
    inspection = inspect(text)
    assert inspection.codes == [code] and told in inspection.told


@pytest.mark.parametrize(
    "text",
    [
        "",
        STATS_HEADER,
        "Start (ns),Duration (ns),Name\n1,2,cuInit\n",
        STATS.replace("Instances", "Num Calls").replace(",k", ",vkQueueSubmit"),
        NCU_SUMMARY.splitlines()[0],
        NCU_SUMMARY.replace("Kernel Name", "Other"),
        "&&&& PASSED TensorRT.trtexec [TensorRT v8502] # trtexec --skipInference\n",
        '[\n  { "count" : 0 }\n]\n',
    ],
)
def test_a_file_that_yields_nothing_gets_a_finding(inspect, text):
    inspection = inspect(text)
    assert inspection.codes == ["no_figures"] and inspection.summary is None


def test_other_text_is_a_log_with_nothing_to_say(inspect):
    inspection = inspect("epoch 1: total time 3 s, kernel name k\n" + '[{"count": 3}, 4]')
    assert (inspection.format, inspection.codes, inspection.summary) == ("log", [], None)


@pytest.mark.parametrize(
    "content", [bytes(range(256)), b"\0\0\0\x20ftypisom" + random.Random(1).randbytes(999)], ids=["bytes", "video"]
)
def test_a_binary_file_does_not_pass_for_text(inspect, content):
    assert inspect(content).codes == ["unknown_format"]


def test_check_mode_gives_the_figures_and_keeps_nothing(inspect, tmp_path):
    assert "2 kernels" in inspect(STATS, check_mode=True).told and not (tmp_path / "results").exists()


def test_very_long_lines_are_quick(inspect):
    lines = ["=== Profile (3 iterations ) ===", "Total Time (ns)", "Section: GPU Speed Of Light", "Kernel Name,ID"]
    lines += ["x" + words * 30000 + "y" for words in ("a ", " ", "Total ", "Start ", "1,", "Duration ", "Range")]
    started = time.process_time()
    assert "no_figures" in inspect("\n".join(lines)).codes and time.process_time() - started < 20


def test_damaged_text_never_gives_a_traceback(inspect):
    chance = random.Random(14)
    texts = [LARGE_STATS, STATS_TEXT, NCU_DETAILS, NCU_RAW, NCU_SUMMARY, OLD_NCU_TEXT, PROFILE, times(), TABLES["8"]]
    for text in texts * 40:
        for _ in range(3):
            place = chance.randrange(len(text))
            text = (
                text[:place] + chance.choice([*'",.;|0e\n\r\0 ²٣', "", "9" * 400]) + text[place + chance.randrange(9) :]
            )
        assert "internal_error" not in inspect(text, check_mode=True).codes, text


def test_a_csv_that_is_cut_or_holds_two_runs_says_so(inspect):
    page = '"ID","Kernel Name","gpu__time_duration.sum"\n"","","ns"\n"0","k","1000"\n"1","k","3000"\n'
    assert inspect(page).codes == []
    assert set(inspect(page[:-3]).codes) == set(inspect(page[:-8]).codes) == {"figures_incomplete"}
    assert inspect(page * 2).codes == ["figures_ambiguous"]


@pytest.mark.parametrize(
    "excerpt",
    [
        "[I] GPU Compute\n[I] min: 3.6 ms\n[I] median: 3.66748 ms\n",
        "[I]    Layer   Time (ms)   Avg. Time (ms)   Time %\n[I]    conv       20.00             2.00    100.0\n",
    ],
)
def test_an_excerpt_of_trtexec_that_yields_nothing_says_so(inspect, excerpt):
    assert inspect(excerpt).codes == ["no_figures"]
