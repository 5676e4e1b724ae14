"""Plants markers on a board, profiles a job there, shares the run, and looks for them."""

import contextlib
import json
import shutil
import sqlite3

from ..integration.jobs.helpers import Outcome, eventually, spooled
from .leaks import export, found_in, tables_of, unpack
from .main_job import WORKLOAD

MARKERS = ["otherEnv-5d1c", "otherArg-77ab", "jobSetting-90fe", "jobToken-31cc"]
# nsys notes the environment of a child only if that lives for a while.
_SCRIPT = 'python3 nvtx_demo.py --iterations 100; echo "using $SETTING"; echo "refused ${1#*=}"; exit 3'
JOB = {
    "name": "app",
    "command": ["sh", "-c", _SCRIPT, "sh", f"--token={MARKERS[3]}"],
    "upload": [WORKLOAD],
    "trace": ["nvtx"],
    "env": {"SETTING": MARKERS[2]},
    "keep_export": True,
}


# They hold texts, which is where masks are. Events refer to strings by number.
TEXT_TABLES = {"StringIds", "PROCESSES", "TARGET_INFO_SYSTEM_ENV", "META_DATA_CAPTURE", "META_DATA_EXPORT"}
_NAME_COLUMNS = """
    SELECT tables.name, columns.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
    WHERE columns.name IN ('nameId', 'textId', 'demangledName', 'shortName', 'symbol') AND tables.name != 'ThreadNames'
"""


def plant_neighbour(board):
    """One has the markers in its environment and arguments, two in their titles, and one in its only variable."""
    sleeper = "/usr/bin/python3 -c 'import time; time.sleep(600)'"
    commands = [
        f"env PLAIN={MARKERS[0]} {sleeper} {MARKERS[1]}",
        f"bash -c 'exec -a \"server: worker {MARKERS[1]}\" sleep 600'",
        f"bash -c 'exec -a worker:amqp://user:{MARKERS[1]}@queue sleep 600'",
        f"env -i DB_PASSWORD={MARKERS[0]} sleep 600",
    ]
    board.run("".join(f"setsid {command} </dev/null >/dev/null 2>&1 & " for command in commands))


def assert_same_events(original, copy):
    """Of two SQLite exports."""
    before, after = tables_of(original), tables_of(copy)
    assert {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)} <= TEXT_TABLES
    masked = {number for number, _ in set(before["StringIds"]) - set(after["StringIds"])}
    with contextlib.closing(sqlite3.connect(copy)) as database:
        columns = database.execute(_NAME_COLUMNS).fetchall()
        names = {row[0] for table, column in columns for row in database.execute(f"SELECT {column} FROM {table}")}
    assert masked and not masked & names


def assert_results_arrive_clean(board, project, exporter, timers=True):
    """Through profile and through collect. The original is taken from the board while it waits there."""
    plant_neighbour(board)
    script = "python3 nvtx_demo.py --iterations 100"
    job = {**JOB, "command": ["sh", "-c", script], "schedule": "2099-01-01"}
    project.play("profile", {"nsight_jobs": [job]})
    if timers:
        project.play("schedule", {"nsight_jobs": [job]})
        board.run("systemctl start --wait nsight-app.service")
    else:
        task = {"boardlab.nsight.job": {"jobs": [{**job, "upload": [str(WORKLOAD)]}], "wait": False}}
        (project.dir / "start.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [task]}]))
        project.play("start.yml")
        eventually(lambda: spooled(board), 300)
    (waiting,) = spooled(board)
    original = shutil.copytree(waiting.parent, project.dir / "original")
    project.play("collect")

    (raw,) = original.glob("report.*rep")
    assert found_in([raw], MARKERS[:3]).keys() == set(MARKERS[:3]) and found_in(
        [original / "report.sqlite"], MARKERS[:1]
    )
    reports = sorted(project.results.glob("2*/*/app/1/report.*rep"))
    assert len(reports) == 2 and all(Outcome(report.parent).is_good for report in reports)
    exports = [
        export(exporter, report, project.dir / f"{number}.{kind}", kind)
        for number, report in enumerate([raw, *reports])
        for kind in ("sqlite", "json")
    ]
    assert not found_in([*project.results.rglob("*"), *exports[2:]], MARKERS[:3])
    assert not list(project.results.rglob("unclean")) and not spooled(board)
    (place,) = (
        place
        for place, path in enumerate(reports, 1)
        if Outcome(path.parent).manifest["id"] in original.joinpath("manifest.json").read_text()
    )
    assert_same_events(exports[0], exports[2 * place])
    assert_same_events(original / "report.sqlite", reports[place - 1].with_name("report.sqlite"))


def assert_no_marker_is_shared(board, project, exporter):
    """`exporter` is a tree of nsys that runs on this machine. Returns the unpacked archive and what was printed."""
    plant_neighbour(board)
    profiled = project.play("profile", {"nsight_jobs": [JOB]}, ["-v"], check=False)
    run = (project.results / "latest").resolve()
    assert not [marker for marker in MARKERS if marker in profiled.output]
    assert not found_in([*run.iterdir(), *project.results.iterdir()], MARKERS)
    (original,) = run.glob("*/app/1/report.*rep")
    assert found_in(run.rglob("*"), MARKERS).keys() == set(MARKERS[2:])
    originals = {path: path.read_bytes() for path in project.results.rglob("*") if path.is_file()}

    # Without the job, as someone would who has only the results.
    shared = project.play("share")
    top = unpack(project.dir / "nsight-share.tar.gz", project.dir / "sent")
    report = top / original.relative_to(run.parent)
    exports = [export(exporter, report, project.dir / f"sent.{kind}", kind) for kind in ("sqlite", "json")]
    assert not found_in([*top.rglob("*"), *exports], MARKERS)
    assert (report.parent / "output.log").read_text().endswith("using ***\nrefused ***\n")
    assert "infer" in (top / run.name / "report.html").read_text()
    assert [path.name for path, content in originals.items() if path.read_bytes() != content] == []
    return top, profiled.output + shared.output
