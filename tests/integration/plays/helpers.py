"""Plays of a user's own."""

import json
import os

import yaml


def write_play(project, **play):
    (project.dir / "own.yml").write_text(yaml.safe_dump(json.loads(json.dumps([_whole(play)], default=os.fspath))))
    return "own.yml"


def _whole(play):
    return {"hosts": "all", "gather_facts": False, **play}


def role(name, **keywords):
    return {"role": f"boardlab.nsight.{name}", **keywords}


def task(module, options=None, **keywords):
    return {f"boardlab.nsight.{module}": options or {}, **keywords}


def insist(*conditions):
    return {"ansible.builtin.assert": {"that": list(conditions)}}


def runs(project):
    """Each run's record, the oldest first."""
    records = [
        json.loads(path.read_text()) for path in project.results.glob("*/run.json") if not path.parent.is_symlink()
    ]
    return sorted(records, key=lambda record: record["started"])


def held(run):
    return [(result["host"], result["job"], result["status"]) for result in run["results"]]


def switched_off(project, board):
    return {**board.host_vars(), "ansible_port": project.closed_port}
