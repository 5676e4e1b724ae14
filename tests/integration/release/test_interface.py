"""Every name that the last release offered is still there. The names are read from the release itself."""

import json
import re

import pytest
import yaml

from tests.integration.jobs.helpers import job
from tests.integration.provisioning.helpers import small_nsys
from tests.lab.release import released_collections
from tests.support.checkout import collections_path

PLUGIN_FOLDERS = {"module": "modules", "filter": "filter", "lookup": "lookup"}
# What these hold is named by data: a board's sensors, a result's files, batches. Causes depend on the noise.
NAMED_BY_DATA = ("files", "clocks", "temperatures_c", "batches", "causes[]")


def both(project, read):
    """What `read` finds with the release installed, and with the current code."""
    found = []
    for collections in (released_collections(), collections_path()):
        project.env["ANSIBLE_COLLECTIONS_PATH"] = str(collections)
        found.append(read(collections / "ansible_collections/boardlab/nsight"))
    return found


def documented(project, kind, paths):
    names = [f"boardlab.nsight.{path.stem}" for path in paths]
    return json.loads(project.run("ansible-doc", "--json", "--type", kind, *names).output)


def entries(place, described):
    for name, entry in (described or {}).items():
        yield f"{place}.{name}"
        yield from entries(f"{place}.{name}", entry.get("contains") or entry.get("suboptions"))


def fields(place, value):
    """The path of every field of a JSON value."""
    if isinstance(value, list):
        for item in value:
            yield from fields(f"{place}[]", item)
    elif isinstance(value, dict) and not place.endswith(NAMED_BY_DATA):
        for key, item in value.items():
            yield f"{place}.{key}"
            yield from fields(f"{place}.{key}", item)


def test_every_playbook_role_variable_option_and_code_is_still_there(project):
    def names(root):
        found = {f"playbook {path.stem}" for path in root.glob("playbooks/*.yml")}
        for kind, folder in PLUGIN_FOLDERS.items():
            for name, page in documented(project, kind, root.glob(f"plugins/{folder}/[!_]*.py")).items():
                found |= {name, *entries(f"{name} option", page["doc"].get("options"))}
                found |= set(entries(f"{name} returns", page["return"]))
        for name, role in documented(project, "role", root.glob("roles/*")).items():
            found |= set(entries(f"{name} variable", role["entry_points"]["main"]["options"]))
        found |= {f"code {name}" for name in re.findall(r"^### (\w+)", (root / "docs/findings.md").read_text(), re.M)}
        options = (root / "docs/jobs.md").read_text().partition("## Options")[2].partition("## Commands")[0]
        cells = " ".join(re.findall(r"^\| (`.*?) \|", options, re.M))
        return found | {f"job option {name}" for name in re.findall(r"`(\w+)`", cells)}

    released, current = both(project, names)

    assert {"playbook setup", "code glibc_too_old", "job option cool_down"} < released
    assert {"boardlab.nsight.abi_info option.root", "boardlab.nsight.setup variable.nsight_lock"} < released
    assert released - current == set()


def test_defaults_are_as_released(project):
    def defaults(root):
        files = root.glob("roles/*/defaults/main.yml")
        return {(path.parts[-3], *item) for path in files for item in _as_text(yaml.safe_load(path.read_text()))}

    released, current = both(project, defaults)

    # The changelog has the upgrade step.
    assert released - current == {(role, "nsight_baseline", '"previous"') for role in ("compare", "inspect")}


def _as_text(variables):
    return [(name, json.dumps(value)) for name, value in variables.items()]


@pytest.fixture
def every_role(project):
    """A play that runs each role that has a board or results to work on, and keeps each outcome."""
    roles = ["setup", "doctor", "profile", "accept", "profile", "compare", "inspect", "schedule", "collect", "remove"]
    keep = {"content": "{{ nsight_outcome | to_json }}", "dest": "{{ nsight_results_dir }}/.ROLE.json", "mode": "0600"}
    tasks = []
    for role in roles:
        tasks.append({"ansible.builtin.include_role": {"name": f"boardlab.nsight.{role}"}})
        if role != "accept":
            copy = {**keep, "dest": keep["dest"].replace("ROLE", role)}
            tasks.append({"ansible.builtin.copy": copy, "delegate_to": "localhost", "vars": {"ansible_become": False}})
    (project.dir / "every.yml").write_text(yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    project.env["ANSIBLE_SHOW_CUSTOM_STATS"] = "1"
    return "every.yml"


def test_every_result_field_is_still_there(project, new_board, builds, every_role):
    board = new_board("bookworm")
    demo = job(schedule="2099-01-01", gate=[{"nvtx": "infer", "percent": 400}])
    project.inventory(board, nsight_tools=["nsys"], nsight_nsys_source=small_nsys(builds), nsight_jobs=[demo])

    def results(root):
        folder = project.dir / root.parts[-4]
        folder.mkdir()
        report = folder / "latest/bookworm/demo/1/report.nsys-rep"
        variables = {"nsight_results_dir": folder, "nsight_lock_file": folder / "lock.yml", "nsight_files": [report]}
        played = project.play(every_role, variables)
        found = set(fields("stats", json.loads(re.search(r"RUN: (\{.*\})", played.output)[1])))
        found |= set(fields("lock", yaml.safe_load((folder / "lock.yml").read_text())))
        for path in folder.rglob("*"):
            found |= {path.name} if path.is_file() else set()
            if path.suffix == ".json" and path.name != "timeline.json":
                found |= set(fields(path.name, json.loads(path.read_text())))
        columns = (folder / "latest/summary.csv").read_text().splitlines()[0].split(",")
        return found | {f"column {place} {name}" for place, name in enumerate(columns)}

    released, current = both(project, results)

    assert {"manifest.json.tool.version", "run.json.comparisons[].checks[].verdict", "junit.xml"} < released
    assert {"stats.nsight_summary.report", ".setup.json.tools.nsys.command", "inspection.json.viewer"} < released
    assert released - current == set()
