"""Units in their usual spellings."""

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._records.units import is_time
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.quantities import Quantity, read_quantity


@pytest.mark.parametrize(
    ("unit", "other", "expected"),
    [
        ("s", "ms", 2000),
        ("Seconds", "msec", 2000),
        ("millisecs", "\u03bcs", 2000),
        ("\u00b5s", "nanoseconds", 2000),
        ("hrs", "minutes", 120),
        ("s/frame", "ms per frame", 2000),
        ("ms/token", "s", 0.002),
        ("GiB", "MiB", 2048),
        ("G", "MiB", 2048),
        ("kilobytes", "bytes", 2000),
        ("mb", "KB", 2000),
        ("GB/s", "MB / sec", 2000),
        ("MB/s", "Mbps", 16),
        ("Gb/s", "MBps", 250),
        ("kHz", "FPS", 2000),
        ("MHz", "/s", 2e6),
        ("fps", "qps", 2),
        ("fps", "frames per minute", 120),
        ("tokens / s", "tok/sec", 2),
        ("items_per_ms", "items/s", 2000),
        ("Mpix/s", "pixels/s", 2e6),
        ("k tokens/s", "Tokens/s", 2000),
        ("TFLOPS", "GFLOP/s", 2000),
        ("errors/min", "errors/h", 120),
        ("W", "mW", 2000),
        ("Wh", "J", 7200),
        ("percent", "%", 2),
        ("Points", "points", 2),
        ("", "ms", 2),
        ("ms", "", None),
        ("ms", "MB", None),
        ("m", "s", None),
        ("s/it", "it/s", None),
        ("MB/s", "MB", None),
        ("MB/s", "fps", None),
        ("tokens/s", "requests/s", None),
        ("Grays/s", "Mrays/s", None),
    ],
)
def test_a_quantity_in_another_unit(unit, other, expected):
    assert Quantity(2, unit).in_unit(other) == expected


def test_which_units_are_times():
    assert all(map(is_time, ["ns", "us", "S", "secs", "milliseconds", "min", "ms/frame"]))
    assert not any(map(is_time, ["", "/s", "tokens/s", "fps", "m", "MB", "times"]))


@pytest.mark.parametrize("typed", ["40 tokens/s", "40 tokens / s", "40 tokens per second"])
def test_a_budget_may_be_typed_as_the_unit_is(typed):
    assert read_quantity(typed, None, "min").in_unit("tok/s") == 40
