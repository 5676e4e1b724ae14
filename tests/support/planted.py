"""Plants markers on a board, profiles a job there, shares the run, and looks for them."""

from .leaks import export, found_in, unpack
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


def assert_no_marker_is_shared(board, project, exporter):
    """`exporter` is a tree of nsys that runs on this machine. Returns the unpacked archive and what was printed."""
    sleeper = f"python3 -c 'import time; time.sleep(600)' {MARKERS[1]}"
    board.run(f"PLAIN={MARKERS[0]} setsid {sleeper} </dev/null >/dev/null 2>&1 &")
    profiled = project.play("profile", {"nsight_jobs": [JOB]}, ["-v"], check=False)
    run = (project.results / "latest").resolve()
    assert not [marker for marker in MARKERS if marker in profiled.output]
    assert not found_in([*run.iterdir(), *project.results.iterdir()], MARKERS)
    (original,) = run.glob("*/app/1/report.*rep")
    assert sorted(found_in([original], MARKERS)) == sorted(MARKERS)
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
