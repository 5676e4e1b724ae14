"""When a batch ran, whatever the board's clock said."""

import time

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils import _clock
from ansible_collections.boardlab.nsight.plugins.module_utils._api.chunks import checksum
from ansible_collections.boardlab.nsight.plugins.module_utils._api.serve import ANSWER_MARK
from ansible_collections.boardlab.nsight.plugins.plugin_utils._jobs.dating import batch_of, date_batches, redate
from ansible_collections.boardlab.nsight.plugins.plugin_utils._remote.board import RemoteBoard, Reply
from ansible_collections.boardlab.nsight.plugins.plugin_utils._runs.layout import scheduled_run_id
from tests.support.made_up_results import made_up_manifest

DAY = 86400
BOARD_NOW = {"boot": "this", "uptime_s": 10 * DAY, "time": 0}


def batch(sequence, clock_said, boot="earlier", uptime_s=0):
    dates = dict.fromkeys(("due", "started", "finished"), _clock.timestamp(clock_said))
    reading = {"boot": boot, "uptime_s": uptime_s, "time": clock_said}
    return made_up_manifest("demo", 1, id=f"b{sequence}/demo/1", sequence=sequence, clock=reading, **dates)


def ages_in_days(*manifests, known=None, spool_id="one"):
    known = {} if known is None else known
    date_batches(known, list(manifests), BOARD_NOW, spool_id)
    return [round((time.time() - known[batch_of(manifest)]["started"]) / DAY, 1) for manifest in manifests]


@pytest.mark.parametrize("clock_said", [1000, 2.1e9])
def test_within_one_boot_the_uptime_gives_the_time_and_the_night(clock_said):
    known, manifest = {}, batch(1, clock_said, "this", uptime_s=8 * DAY)
    assert ages_in_days(manifest, known=known) == [2]
    redate(manifest, known["b1"])
    assert manifest["run_id"] == scheduled_run_id(manifest["due"]) and manifest["findings"][0]["code"] == "clock_skew"


def test_wrong_dates_keep_their_order_among_right_ones():
    now = time.time()
    ages = ages_in_days(
        batch(1, 2.1e9), batch(2, now - 3 * DAY), batch(3, now - 30 * DAY), batch(4, 9, "a"), batch(5, 9, "b")
    )
    assert ages == sorted(ages, reverse=True) and (ages[1], ages[-1]) == (3, 0)


def test_a_decision_stands_and_a_reflash_starts_a_new_count():
    known = {}
    ages_in_days(batch(7, 1000), known=known)
    first = dict(known["b7"])
    assert ages_in_days(batch(7, 1000), batch(1, 1000, "next"), known=known, spool_id="two") == [0, 0]
    assert known["b7"] == first


def test_jobs_of_one_misdated_night_share_a_run():
    known = {}
    ages_in_days(batch(1, 1000), batch(2, 1600), known=known)
    assert known["b1"]["run_id"] == known["b2"]["run_id"]


def test_every_call_checks_the_clock():
    class StandInTransport:
        def run(self, command, stdin):
            return Reply(0, f'{ANSWER_MARK}{{"result": 1, "time": 86400}}\n', "")

    board = RemoteBoard(StandInTransport(), "python3")
    board.call(checksum, path="/")
    assert "days behind" in board.clock_findings[0]["message"]
