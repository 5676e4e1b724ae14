"""Seeded pairs of runs: slower code never passes, however it is disguised, and equal code never fails."""

import html
import os
import random
import re
from xml.etree import ElementTree

import pytest

from ansible_collections.boardlab.nsight.plugins.plugin_utils._pages.terminal.results import say_comparisons
from ansible_collections.boardlab.nsight.plugins.plugin_utils._terminal import Terminal
from tests.support.made_up_program import Part, Program, add_program
from tests.support.made_up_results import add_run, compare, compare_all, infer, outcome

SEEDS = range(int(os.environ.get("NSIGHT_TEST_SEEDS", "40")))
NAMES = ("decode", "infer", "infer_prep", "track", "publish")
UNITS = {"ms": 1, "s": 1e-3, "us": 1e3}


def any_program(draw):
    """Most of its time is in ranges."""
    parts = [Part(name, draw.uniform(4, 30), draw.choice([1, 1, 2])) for name in draw.sample(NAMES, draw.randint(1, 3))]
    loop = (*parts, Part("", draw.uniform(0.2, 0.4) * loop_ms(parts)))
    loading = (Part("load", draw.uniform(20, 200)),) * draw.randint(0, 1)
    return Program(loop, draw.randint(10, 25), seconds=draw.choice([0, 0, 2.5]), loading=loading)


def loop_ms(parts):
    return sum(part.calls * (part.ms + loop_ms(part.inside)) for part in parts)


def change_one(program, draw, change, named=True):
    """`change` gives the parts that take the place of one."""
    places = [place for place, part in enumerate(program.loop) if bool(part.name) == named]
    if not places:
        return program
    place = draw.choice(places)
    return program._replace(loop=(*program.loop[:place], *change(program.loop[place]), *program.loop[place + 1 :]))


def new_name(draw, old):
    return draw.choice([f"{old}_v2", f"fast_{old}", "x" + "".join(draw.choices("qzjkw", k=5))])


def rename(program, draw):
    return change_one(program, draw, lambda part: [part._replace(name=new_name(draw, part.name))])


def split(program, draw):
    def halves(part):
        share = draw.uniform(0.3, 0.7)
        first = part._replace(name=draw.choice([part.name, f"{part.name}_a"]), ms=part.ms * share)
        return [first, Part(new_name(draw, part.name), part.ms * (1 - share), part.calls)]

    return change_one(program, draw, halves)


def name_old_work(program, draw):
    return change_one(program, draw, lambda part: [part._replace(name=new_name(draw, "idle"))], named=False)


def nest(program, draw):
    return change_one(program, draw, lambda part: [Part(new_name(draw, "outer"), 0, 1, (part,))])


def name_the_inside(program, draw):
    def with_inner(part):
        return [part._replace(ms=part.ms / 2, inside=(*part.inside, Part(new_name(draw, "inner"), part.ms / 2)))]

    return change_one(program, draw, with_inner)


def wrap_the_loop(program, draw):
    return program._replace(loop=(Part(draw.choice(["frame", "frame {}"]), 0, 1, program.loop),))


def wrap_all(program, draw):
    return program._replace(main="main")


def number_the_calls(program, draw):
    def numbered(part):
        return [part._replace(name=part.name + " {}" * (part.calls == 1))]

    return change_one(program, draw, numbered)


def speed_up(program, draw):
    return change_one(program, draw, lambda part: [part._replace(ms=part.ms * draw.uniform(0.3, 0.9))])


DISGUISES = (rename, split, name_old_work, nest, name_the_inside, wrap_the_loop, wrap_all, number_the_calls)


def disguised(program, draw, disguises=DISGUISES):
    for disguise in draw.sample(disguises, draw.randint(0, 3)):
        program = disguise(program, draw)
    return program


def slowed(program, draw):
    """By half or more."""
    extra = draw.uniform(0.5, 2) * loop_ms(program.loop)

    def longer(part):
        return [part._replace(ms=part.ms + extra / part.calls)]

    def oftener(part):
        return [part._replace(calls=part.calls + int(extra / part.ms) + 1)]

    ways = [
        change_one(program, draw, longer),
        change_one(program, draw, longer, named=False),
        program._replace(loop=(*program.loop, Part(draw.choice(["added", "added {}"]), extra))),
        program._replace(hangs_after=5) if program.seconds else program._replace(rounds=2 * program.rounds),
    ]
    # In a set time, more calls of the only range cannot be told from more rounds.
    if not program.seconds or program.loop[2:]:
        ways.append(change_one(program, draw, oftener))
    return draw.choice(ways)


def deliver(results, draw, before, now):
    """The ways in which a pipeline may bring the two runs about. Gives compare's entry."""
    repeats = draw.randint(1, 3)
    add_program(results, "before", before, draw.randint(1, 3), draw)
    way = draw.choice(["plainly", "plainly", "retried", "reused id", "reused older id"])
    if way == "retried":
        add_program(results, "first-try", now, repeats, draw)
        compare(results)
    elif way.startswith("reused"):
        add_program(results, "now", before, 3, draw, id="earlier/demo", labels={"commit": "a"})
        if way == "reused older id":
            add_program(results, "between", before, 1, draw)
    add_program(results, "now", now, repeats, draw, first=4, labels={"commit": "b"})
    return compare(results)


# Later seeds that reach rare mixes of disguises.
@pytest.mark.parametrize("seed", sorted({*SEEDS, 76, 133, 169, 212, 260}))
def test_code_that_is_slower_by_half_never_passes(results, seed):
    draw = random.Random(f"slower {seed}")
    before = any_program(draw)
    now = disguised(slowed(before, draw), draw)
    entry = deliver(results, draw, before, now)
    assert "regression!" in outcome(entry) or "inconclusive!" in outcome(entry), f"{before}\n{now}\n{entry['checks']}"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_disguise_that_keeps_the_meaning_is_no_regression(results, seed):
    draw = random.Random(f"equal {seed}")
    before = any_program(draw)
    now = disguised(before, draw, (*DISGUISES, speed_up))
    entry = deliver(results, draw, before, now)
    assert entry["verdict"] in ("passed", "improved") and entry["checks"], f"{before}\n{now}\n{entry['findings']}"


@pytest.mark.parametrize("seed", SEEDS[:15])
def test_a_programs_own_figure_is_judged_in_any_unit_and_only_when_all_repeats_arrived(results, seed):
    draw = random.Random(f"own {seed}")
    factor, missing = draw.choice([1, draw.uniform(1.5, 9)]), draw.random() < 0.3
    for run_id, ms in (("before", 100), ("now", 100 * factor)):
        unit, arrived = draw.choice(list(UNITS)), 3 - (missing and run_id == "now")
        summaries = [{"figures": {"step": ms * UNITS[unit] * draw.gauss(1, 0.005)}} for _ in range(arrived)]
        add_run(results, run_id, summaries, figures={"step": {"better": "lower", "unit": unit}}, ordered=3)
    assert compare(results)["verdict"] == ("missing" if missing else "passed" if factor == 1 else "regressed")


@pytest.mark.parametrize("seed", SEEDS[:30])
def test_the_terminal_the_page_and_the_exports_agree(results, seed):
    draw = random.Random(f"agree {seed}")
    factor, scatter = draw.choice([0.4, 1, 1.12, 1.5, 30]), draw.choice([0.002, 0.3])
    gate = draw.choice([[], [], [{"nvtx": "infer", "max": "12ms"}]])
    late = draw.choice([{}, {}, {}, {"ordered": 4}, {"conditions": {"power_mode": "15W"}}])
    for run_id, ms, fields in (("before", 10, {}), ("now", 10 * factor, late)):
        add_run(results, run_id, infer(*(ms * (1 + scatter * n) for n in (0, 1, -1))), gate=gate, **fields)
    (entry,) = compare_all(results)
    said = []
    say_comparisons(Terminal(lambda text, colour: said.append(text)), [entry])
    page = html.unescape((results / "now/report.html").read_text())
    markdown, metrics = ((results / "now" / name).read_text() for name in ("summary.md", "metrics.prom"))
    case = ElementTree.parse(results / "now/junit.xml").find("testsuite[@name='nsight.compare']/testcase")
    texts = ["\n".join(said), page, markdown.replace("\\", ""), " ".join(case.itertext())]

    fails, is_fine = any(code.endswith("!") for code in outcome(entry)), entry["verdict"] in ("passed", "improved")
    assert (case.find("failure") is not None, case.find("skipped") is not None) == (fails, not (fails or is_fine))
    assert re.search(r"nsight_comparison_ok\{.*\} (\d)", metrics)[1] == str(int(is_fine))
    assert f'verdict="{entry["verdict"]}"' in metrics
    assert ('class="banner good"' in page) == markdown.startswith("## Nsight: passed") == is_fine
    assert all(entry["verdict"].replace("_", " ") in text for text in texts[:3])
    assert [f"fails step {entry['step']} of 7" in text for text in texts] == [fails] * 4
    for check in entry["checks"][:1] if entry["baseline_runs"] else ():
        change = f"{100 * (factor - 1):+.1f}%" if factor < 10 else "30 times"
        assert all(change in text for text in texts)
        ratio = re.search(rf'nsight_change_ratio.*figure="{re.escape(check["label"])}".*\}} (\S+)', metrics)[1]
        assert float(ratio) == pytest.approx(factor - 1, abs=1e-6)
