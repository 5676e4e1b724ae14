"""A failure may wait only for a compare that is sure to come."""

import pytest
import yaml
from ansible.parsing.dataloader import DataLoader

from ansible_collections.boardlab.nsight.plugins.plugin_utils._ansible.playbooks import leads_to_compare, steps
from tests.support.checkout import CHECKOUT


def imported(name, **keywords):
    return {"ansible.builtin.import_playbook": name if "." in name else f"boardlab.nsight.{name}", **keywords}


FILES = {
    "gate.yml": [imported("compare", vars={"nsight_baseline": "accepted"})],
    "ci/outer.yml": [{"import_playbook": "boardlab.nsight.profile", "tags": "measure"}, imported("../gate.yml")],
    "maybe.yml": [imported("gate.yml", when="judge")],
    "tagged.yml": [imported("compare", tags="never")],
    "own.yml": [{"hosts": "all", "roles": ["boardlab.nsight.compare"]}],
    "templated.yml": [imported("{{ last }}.yml")],
    "mapping.yml": {"hosts": "all"},
    "boardlab/nsight.v2.yml": [imported("compare")],
}


@pytest.mark.parametrize(
    ("command", "waits"),
    [
        ("profile compare", True),
        ("own.yml setup profile collect compare share own.yml", True),
        ("profile compare profile compare", True),
        ("ci/outer.yml", True),
        ("profile boardlab/nsight.v2.yml", True),
        (f"{CHECKOUT}/playbooks/profile.yml gate.yml", True),
        (f"{CHECKOUT}/examples/nightly/nightly.yml", True),
        ("profile", False),
        ("compare", False),
        ("compare profile", False),
        ("profile share", False),
        ("profile accept compare", False),
        ("profile compare profile", False),
        ("profile maybe.yml", False),
        ("profile tagged.yml", False),
        ("profile own.yml", False),
        ("profile compare templated.yml", False),
        ("profile mapping.yml compare", False),
        ("profile broken.yml compare", False),
        ("profile compare absent.collection.play", False),
    ],
)
def test_whether_a_failure_of_profile_waits(tmp_path, command, waits):
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(yaml.safe_dump(content))
    (tmp_path / "broken.yml").write_text("- [")
    playbooks = [word if "." in word else f"boardlab.nsight.{word}" for word in command.split()]
    assert leads_to_compare("profile", list(steps(DataLoader(), playbooks, tmp_path))) is waits
