"""share on every build of the lab, and on every sample report."""

import contextlib
import sqlite3

import pytest

from tests.support.leaks import export, tables_of, unpack, with_frames_unpacked
from tests.support.planted import assert_no_marker_is_shared

NEWEST = "2026.1"
# They hold texts, which is where masks are. Events refer to strings by number.
TEXT_TABLES = {"StringIds", "PROCESSES", "TARGET_INFO_SYSTEM_ENV", "META_DATA_CAPTURE", "META_DATA_EXPORT"}
NAME_COLUMNS = """
    SELECT tables.name, columns.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
    WHERE columns.name IN ('nameId', 'textId', 'demangledName', 'shortName', 'symbol') AND tables.name != 'ThreadNames'
"""


@pytest.mark.parametrize(
    ("kind", "version", "arch"),
    [
        ("bullseye", "2020.4.3", "amd64"),
        ("bookworm", "2022.4.2", "amd64"),
        ("bookworm", "2023.4.4", "amd64"),
        ("trixie", NEWEST, "amd64"),
        ("jetpack7", "2023.4.4", "arm64"),
    ],
)
def test_no_planted_marker_is_shared(new_board, project, builds, kind, version, arch):
    board, tree = new_board(kind), builds.nsys_tree(version, arch)
    target = next(tree.glob("target-*")).name
    project.inventory([board], nsight_tools=["nsys"], nsight_nsys_source=tree, nsight_nsys_target_dir=target)
    project.play("setup")
    assert_no_marker_is_shared(board, project, builds.nsys_tree(NEWEST))


def test_every_sample_loses_its_environments_and_keeps_its_events(project, builds, samples):
    originals = sorted(samples.glob("nsys/*rep"))
    nsys = builds.nsys_tree(NEWEST)
    project.env["PATH"] += f":{next(nsys.glob('target-*'))}"
    said = project.play("share", {"nsight_files": originals}).output
    assert said.count("searched, and exported by nsys") == len(originals) > 0
    top = unpack(project.dir / "nsight-share.tar.gz", project.dir / "sent")
    for original in originals:
        copy = top / "files" / original.name / original.name
        has_environment = [b"\0PATH=/" in with_frames_unpacked(path) for path in (original, copy)]
        assert has_environment == [True, False], original.name
        before, after = (
            tables_of(export(nsys, path, project.dir / f"{original.name}.{side}.sqlite"))
            for side, path in enumerate((original, copy))
        )
        differing = {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
        print(original.name, len(before), "tables; these differ:", *sorted(differing))
        assert differing <= TEXT_TABLES, original.name
        masked = {number for number, _ in set(before["StringIds"]) - set(after["StringIds"])}
        assert not masked & names_of_events(project.dir / f"{original.name}.1.sqlite"), original.name


def names_of_events(database):
    with contextlib.closing(sqlite3.connect(database)) as connection:
        columns = connection.execute(NAME_COLUMNS).fetchall()
        return {row[0] for table, column in columns for row in connection.execute(f"SELECT {column} FROM {table}")}
