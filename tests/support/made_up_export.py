"""Writes SQLite files shaped like nsys's exports, for events that no recorded sample has. Also loaded by Python 3.6."""

import contextlib
import sqlite3

PID = 4242
THREAD = (1 << 48) | (PID << 24) | 7
PROCESS = THREAD - 7

_GPU_WORK = "start, end, deviceId, streamId, globalPid"
_METRICS = "timestamp, typeId, metricId, value"
COLUMNS = {
    "CUPTI_ACTIVITY_KIND_KERNEL": _GPU_WORK + ", demangledName",
    "CUPTI_ACTIVITY_KIND_GRAPH_TRACE": _GPU_WORK + ", graphId",
    "CUPTI_ACTIVITY_KIND_MEMCPY": _GPU_WORK + ", copyKind",
    "CUPTI_ACTIVITY_KIND_RUNTIME": "start, end, globalTid, nameId",
    "OSRT_API": "start, end, globalTid, nameId, eventClass",
    "NVTX_EVENTS": "start, end, globalTid, eventType, domainId, text, textId",
    "COMPOSITE_EVENTS": "start, cpuCycles",
    "DIAGNOSTIC_EVENT": "severity, text",
    "GPU_METRICS": _METRICS,
    "SOC_METRICS": _METRICS,
    "TARGET_INFO_GPU_METRICS": "typeId, metricId, metricName",
    "TARGET_INFO_SOC_METRICS": "typeId, metricId, metricName",
    "TARGET_INFO_SYSTEM_ENV": "name, value",
    "ANALYSIS_DETAILS": "duration, startTime, stopTime",
    "TARGET_INFO_SESSION_START_TIME": "utcEpochNs, systemClockNs",
    "META_DATA_CAPTURE": "name, value",
}


def write_export(path, strings=(), columns=None, **tables):
    """`strings` get the ids 0, 1, 2 and so on. Each keyword is a table of COLUMNS, with its rows."""
    columns = {**COLUMNS, **(columns or {})}
    with contextlib.closing(sqlite3.connect(str(path))) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT)")
        database.executemany("INSERT INTO StringIds VALUES (?, ?)", enumerate(strings))
        for table, rows in tables.items():
            places = ", ".join("?" for _ in columns[table].split(","))
            database.execute(f"CREATE TABLE {table} ({columns[table]})")
            database.executemany(f"INSERT INTO {table} VALUES ({places})", rows)
        database.execute("CREATE TABLE META_DATA_EXPORT (name, value)")
        database.execute("INSERT INTO META_DATA_EXPORT VALUES ('EXPORT_PRODUCT_VERSION', '2025.3.2.0')")
    return path


def gpu_work(start, duration, name):
    return (start, start + duration, 0, 7, PROCESS, name)


def nvtx_range(start, stop, text, domain=0, kind=59, thread=THREAD):
    return (start, stop, thread, kind, domain, text, None)
