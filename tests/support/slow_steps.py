"""Stand-ins for a slow disk and a slow report, as `before_main` of a LocalRunner."""

# Listing a folder called slow, or one in it, takes a fifth of a second.
SLOW_FOLDERS = """
import os, time
def slowly(lister):
    return lambda path=".": (time.sleep(0.2 * ("/slow" in str(path))), lister(path))[1]
os.listdir, os.scandir = slowly(os.listdir), slowly(os.scandir)
"""
# A query that no signal ends, in the middle of the reading. It first makes the file `reading` in the result.
ENDLESS_QUERY = """
import sqlite3
from boardlab_nsight._tools import none
def endless(self, reading):
    open(reading.path("reading"), "w")
    sqlite3.connect(":memory:").execute("WITH n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n")
none.PlainReader.read = endless
"""
# The same, as a program of the tool.
ENDLESS_EXPORT = """
from boardlab_nsight._tools import none
def endless(self, reading):
    reading.run_tool(reading.install, ["sh", "-c", ": >reading; exec sleep 30"])
none.PlainReader.read = endless
"""
