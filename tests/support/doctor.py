"""Runs doctor and reads what it stored."""

import json


def examine(project, **options):
    """The play's result, and doctor.json's hosts."""
    result = project.play("doctor", check=False, **options)
    assert not result.warnings
    return result, json.loads((project.results / "doctor.json").read_text())["hosts"]


def found(entry, code):
    """The board's one finding with this code."""
    matching = [item for item in entry["findings"] if item["code"] == code]
    assert len(matching) == 1, entry["findings"]
    return matching[0]


def codes(entry, severity):
    return sorted(item["code"] for item in entry["findings"] if item["severity"] == severity)
