"""Defaults, argument specs and the manual's tables say what the code does."""

import re

import pytest

from tests.support.checkout import CHECKOUT
from tools.generate_docs import generated

GENERATED = generated()
PAGES = [CHECKOUT / "README.md", *CHECKOUT.glob("docs/**/*.md"), *CHECKOUT.glob("roles/*/README.md")]


@pytest.mark.parametrize("name", GENERATED)
def test_no_generated_file_has_drifted(name):
    assert (CHECKOUT / name).read_text() == GENERATED[name], "run make docs"


def test_every_role_has_its_files_and_a_playbook():
    roles = {path.name for path in CHECKOUT.glob("roles/*")}
    assert roles == {name.split("/")[1] for name in GENERATED if name.startswith("roles/")}
    assert roles == {path.stem for path in CHECKOUT.glob("playbooks/*.yml")}


def test_every_variable_that_a_page_or_a_message_names_exists():
    known = set(re.findall(r"nsight_\w+", GENERATED["docs/variables.md"]))
    known |= {"nsight_board", "nsight_summary", "nsight_comparison", "nsight_outcome", "nsight_run", "nsight_NAME"}
    known |= {"nsight_built", "nsight_abi", "nsight_driver", "nsight_gui"}
    # NVIDIA's own names, and our stand-ins for a tool's name.
    known |= {"nsight_systems", "nsight_compute", "nsight_dl", "nsight_TOOL_source", "nsight_TOOL_version"}
    known |= {"nsight_TOOL_", "nsight_TOOL_sha256", "nsight_TOOL_target_dir"}
    files = [*PAGES, *CHECKOUT.glob("plugins/**/*.py"), *CHECKOUT.glob("examples/**/*.yml")]
    named = {name: path.name for path in files for name in re.findall(r"\bnsight_[A-Za-z]\w*", path.read_text())}
    assert {name: place for name, place in named.items() if name not in known} == {}


def prose(page):
    """A comment in a code block looks like a heading, and is none."""
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        target, _, anchor = link.partition("#")
        path = page.parent / target if target else page
        if not path.exists() or (anchor and anchor not in anchors(path)):
            broken.append(link)
    assert broken == []
