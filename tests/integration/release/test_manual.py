"""What the manual of the last release shows still works. The examples are read from the release itself."""

import json
import re
import shutil

import pytest
import yaml

from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.job_parsing import parse_jobs
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.roles import ROLES, variables_of
from tests.integration.plays.helpers import held, runs
from tests.integration.provisioning.helpers import small_nsys
from tests.lab.release import released_collections

VARIABLES = {name: variable for role in ROLES for name, variable in variables_of(role).items()}


@pytest.fixture(scope="module")
def release():
    return released_collections() / "ansible_collections/boardlab/nsight"


def blocks(page, language=r"\w+"):
    return re.findall(rf"^```({language})\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(page):
    return [line for _, text in blocks(page, "sh") for line in text.splitlines() if line.startswith("ansible-playbook")]


@pytest.fixture
def reader(project, new_board, builds, release):
    """One who has the manual's boards.ini, and follows the manual in a clone of its day."""
    (project.dir / "nsight-systems").symlink_to(small_nsys(builds))
    shutil.copytree(release / "examples/workload", project.dir / "examples/workload")
    shutil.copy(release / "examples/workload/nvtx_demo.py", project.dir)
    project.inventory(new_board("bookworm"), nsight_tools=["nsys"], nsight_nsys_source="./nsight-systems")
    project.env |= {"ANSIBLE_INVENTORY": str(project.inventory_file), "HOME": str(project.dir)}
    return project


def follow(project, command):
    return project.run("sh", "-ec", re.sub(r"-i boards\.\w+ ", "", command).replace("-bK", "-b"))


def test_the_plays_run(reader, release):
    for language, text in blocks(release / "docs/plays.md"):
        (reader.dir / "example.yml").write_text(text)
        follow(reader, "ansible-playbook example.yml" if language == "yaml" else text)

    assert [status for run in runs(reader) for _, _, status in held(run)] == ["ok", "ok", "ok", "failed", "ok"]


def test_a_lab_is_provisioned_and_its_run_is_accepted_judged_and_shared(reader, release):
    guide = release / "docs/guides/provision-a-lab.md"
    (reader.dir / "jobs.yml").write_text(blocks(guide, "yaml")[0][1])
    # Only the last of the gates' commands, which is about a board that has left the lab, has nothing to work on.
    lines = [*commands(guide), *commands(release / "docs/gates.md")[:-1], *commands(release / "docs/sharing.md")]

    for line in lines:
        follow(reader, line)

    assert [held(run) for run in runs(reader)] == [[("bookworm", "demo", "ok")]]
    assert (reader.results / "accepted.json").exists() and (reader.dir / "nsight-share.tar.gz").exists()


def jobs_in(example):
    """The manual shows lists of jobs, single jobs, and a few options of one."""
    if "nsight_jobs" in example:
        return VARIABLES["nsight_jobs"].read(example["nsight_jobs"], "nsight_jobs")
    if isinstance(example, list):
        return [item for item in example if "command" in item or "service" in item]
    is_of_a_job = not any(str(key).startswith(("nsight_", "jetson", "jobs")) for key in example)
    return [{"name": "some", "command": "./app", **example}] if is_of_a_job else []


def test_every_job_and_variable_that_it_shows_is_taken(release):
    pages = [release / "README.md", *release.glob("docs/**/*.md")]
    examples = [yaml.safe_load(text) for page in pages for _, text in blocks(page, "yaml")]
    settings = [example for example in examples if isinstance(example, dict)]
    settings += [yaml.safe_load(path.read_text()) for path in release.glob("roles/*/defaults/main.yml")]
    # inspect needs a file, and a template needs Ansible.
    given = [
        item for each in settings for item in each.items() if item != ("nsight_files", []) and "{{" not in str(item)
    ]

    jobs = [parsed.job for example in examples for parsed in parse_jobs(jobs_in(example))]
    read = {name: VARIABLES[name].read(value, name) for name, value in given if str(name).startswith("nsight_")}

    assert len(jobs) > 40 and {"nsight_jobs", "nsight_mirrors", "nsight_keep_builds"} < set(read)


def test_every_option_that_a_module_documents_is_taken(project, release):
    names = [f"boardlab.nsight.{path.stem}" for path in release.glob("plugins/modules/*.py")]
    today = json.loads(project.run("ansible-doc", "--json", *names).output)
    project.env["ANSIBLE_COLLECTIONS_PATH"] = str(released_collections())
    released = json.loads(project.run("ansible-doc", "--json", *names).output)

    def options(pages):
        return {(name, option) for name, page in pages.items() for option in page["doc"].get("options", {})}

    assert ("boardlab.nsight.job", "command") in options(released) and not options(released) - options(today)
