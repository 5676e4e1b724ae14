"""What the export that a result keeps holds, and which errors are the export's."""

import contextlib
import gzip
import sqlite3

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._formats.export import open_export
from ansible_collections.boardlab.nsight.plugins.module_utils._formats.slim_export import write_slim_export
from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import Refusal
from tests.support.made_up_export import PID, THREAD, gpu_work, nvtx_range, write_export

COLUMNS = {
    "PROCESSES": "globalPid INTEGER, pid INTEGER, name TEXT",
    "ThreadNames": "nameId INTEGER, globalTid INTEGER",
    "ProcessStreams": "globalPid INTEGER, contentId INTEGER",
    "LATER_EVENTS": "start INTEGER, nameId INTEGER, arguments TEXT, environmentId INTEGER",
    "LATER_SETTINGS": "nameId INTEGER, value TEXT",
}


def slim_bytes(path):
    with open_export(str(path)) as export:
        write_slim_export(export, str(path) + ".gz")
    with gzip.open(str(path) + ".gz") as stream:
        return stream.read()


def test_only_events_and_their_names_are_kept(tmp_path):
    strings = ["gemm", "TOKEN=planted-1", "planted-2", "worker", "exec", "planted-3"]
    path = write_export(
        tmp_path / "a?b #%41.sqlite",
        strings,
        COLUMNS,
        CUPTI_ACTIVITY_KIND_KERNEL=[gpu_work(0, 1, 0)],
        NVTX_EVENTS=[nvtx_range(0, 5, "infer")],
        TARGET_INFO_SYSTEM_ENV=[("DeviceEnvironment", "TOKEN=planted-4")],
        META_DATA_CAPTURE=[
            ("PROCESS_0:ENVIRONMENT_VARIABLE", 'TOKEN="planted-5"'),
            ("PROCESS_0:ARGUMENT_1", "7654321"),
            ("DEVICE_DISPLAY_NAME", "planted-6"),
            ("LINUX_PERF_OPTIONS:SAMPLING_PERIOD", "1234567"),
        ],
        PROCESSES=[(0, PID, "/opt/server --key planted-7"), (0, 99, "planted-8")],
        ThreadNames=[(3, THREAD), (2, 99 << 24)],
        ProcessStreams=[(0, 1)],
        LATER_EVENTS=[(1, 4, "planted-9", 1)],
        LATER_SETTINGS=[(5, "planted-10")],
    )
    content = slim_bytes(path)
    assert b"planted" not in content and b"7654321" not in content
    assert [
        word for word in (b"gemm", b"infer", b"server", b"worker", b"exec", b"1234567") if word not in content
    ] == []


def test_a_bug_is_not_called_damage(tmp_path):
    path = str(write_export(tmp_path / "export", ["gemm"], CUPTI_ACTIVITY_KIND_KERNEL=[gpu_work(0, 1, 0)]))
    with pytest.raises(KeyError), open_export(path):
        raise KeyError("a bug")
    with pytest.raises(sqlite3.OperationalError, match="syntax"), open_export(path) as export:
        export.rows("SELEKT 1")


def test_an_error_in_an_export_that_has_a_flaw_is_the_exports(tmp_path):
    path = str(write_export(tmp_path / "export", ["gemm"], CUPTI_ACTIVITY_KIND_KERNEL=[gpu_work(0, 1, 0)]))
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET start = 'x'")
    with pytest.raises(Refusal, match=r"damaged: the column start"), open_export(path) as export:
        export.value("SELECT start FROM CUPTI_ACTIVITY_KIND_KERNEL") + 1
