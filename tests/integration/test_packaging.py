"""The collection as users get it: built, and installed outside the checkout."""

import json
import shutil
import tarfile

import pytest

from tests.support import main_job
from tests.support.checkout import CHECKOUT, copy_checkout

PLUGIN_FOLDERS = {"module": "modules", "filter": "filter", "lookup": "lookup"}


@pytest.fixture(scope="module")
def tarball(module_project):
    module_project.run("ansible-galaxy", "collection", "build", CHECKOUT)
    return next(module_project.dir.glob("boardlab-nsight-*.tar.gz"))


@pytest.fixture(scope="module")
def git_url(module_project):
    clone = copy_checkout(module_project.dir / "clone")
    git = ("git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.org")
    for command in (["init"], ["add", "."], ["commit", "--quiet", "--no-gpg-sign", "-m", "Snapshot"]):
        module_project.run(*git, *command)
    return f"git+file://{clone}"


@pytest.fixture(scope="module")
def board(new_module_board):
    return new_module_board("trixie")


def install(project, source):
    collections = project.dir.parent / "collections"
    project.env["ANSIBLE_COLLECTIONS_PATH"] = str(collections)
    project.run("ansible-galaxy", "collection", "install", source)
    return collections / "ansible_collections/boardlab/nsight"


def test_the_tarball_is_small_and_holds_only_the_product(tarball):
    assert tarball.stat().st_size < 2_000_000
    with tarfile.open(tarball) as archive:
        top = {name.split("/")[0] for name in archive.getnames()}
    assert top == {
        *("MANIFEST.json", "FILES.json", "README.md", "CHANGELOG.md", "LICENSE", "requirements.txt"),
        *("docs", "examples", "meta", "playbooks", "plugins", "roles"),
    }


@pytest.mark.parametrize(("source", "user"), [("tarball", "nvidia"), ("git_url", "guest")])
def test_the_installed_collection_brings_results_to_the_users_directory(request, board, builds, project, source, user):
    installed = install(project, request.getfixturevalue(source))
    before = set(installed.rglob("*"))
    project.inventory([board], user=user, **main_job.variables(builds))

    assert project.play("setup").recap[board.name]["changed"]
    project.play("profile")

    main_job.assert_came_home(project.results / "latest", board.name)
    assert (project.dir / "nsight.lock.yml").exists()
    assert {path for path in set(installed.rglob("*")) - before if "__pycache__" not in path.parts} == set()


@pytest.mark.parametrize("kind", [*PLUGIN_FOLDERS, "role"])
def test_ansible_doc_renders_every_plugin_and_role(tarball, project, kind):
    installed = install(project, tarball)
    if kind == "role":
        paths = list(installed.glob("roles/*"))
    else:
        paths = list(installed.glob(f"plugins/{PLUGIN_FOLDERS[kind]}/[!_]*.py"))
    names = sorted({f"boardlab.nsight.{path.stem}" for path in paths})
    assert names

    assert project.run("ansible-doc", "--type", kind, *names).warnings == []
    assert sorted(json.loads(project.run("ansible-doc", "--json", "--type", kind, *names).output)) == names


@pytest.mark.parametrize("core", ["2.16", "2.19"])
def test_ansible_builder_accepts_the_definition(tarball, project, core):
    shutil.copy(tarball, project.dir)
    definition = shutil.copy(CHECKOUT / f"examples/execution-environment/core-{core}.yml", project.dir)
    project.run("ansible-builder", "create", "--file", definition)

    assert f"ansible-core~={core}.0" in (project.dir / "context/Containerfile").read_text()
    assert (project.dir / "context/_build/collection" / tarball.name).exists()


def test_ansible_builder_finds_the_collections_requirements(tarball, project):
    installed = install(project, tarball)
    found = project.run("ansible-builder", "introspect", installed.parents[2]).output
    assert "python-debian" in found
    assert "openssh-clients" in found
