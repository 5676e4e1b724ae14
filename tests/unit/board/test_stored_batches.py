"""A batch's records: what is damaged counts as missing, and a bug in reading them stays a bug."""

import json

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import finding
from ansible_collections.boardlab.nsight.plugins.module_utils._records.job import new_job
from ansible_collections.boardlab.nsight.plugins.module_utils._spool import batch as batches

MANIFEST = {"id": "batch/demo/1", "job": "demo", "status": "failed", "findings": [finding("timeout", "Too slow.")]}


def stored(tmp_path, garbled="nothing"):
    (tmp_path / "batch/results/demo/1").mkdir(parents=True)
    order = {"jobs": [new_job("demo", "none", ["true"])]}
    for name, document in (("order.json", order), ("results/demo/1/manifest.json", MANIFEST)):
        text = json.dumps({"format": 1, **document})
        (tmp_path / "batch" / name).write_text(text.replace('"{}"'.format(garbled), '"garbled"'))
    return batches.Batch(str(tmp_path / "batch"))


@pytest.mark.parametrize("key", ["id", "status", "findings", "remedy"])
def test_a_manifest_with_a_garbled_name_is_missing(key, tmp_path):
    batch = stored(tmp_path, key)
    assert batch.manifest("demo/1") is None and batch.order()


@pytest.mark.parametrize("key", ["jobs", "tool"])
def test_an_order_with_a_garbled_name_is_missing(key, tmp_path):
    batch = stored(tmp_path, key)
    assert batch.order() is None and batch.manifest("demo/1")


def test_a_bug_in_a_reader_is_not_taken_for_damage(tmp_path, monkeypatch):
    batch = stored(tmp_path)
    for reader in ("read_order", "read_manifest"):
        monkeypatch.setattr(batches, reader, lambda document: document["misspelt"])
    for read in (batch.order, lambda: batch.manifest("demo/1")):
        with pytest.raises(KeyError):
            read()
