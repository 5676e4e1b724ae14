"""What goes into an archive, from made-up results and from the sample reports."""

import json
import os
import tarfile

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._files import sha256_of
from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import Refusal, finding
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.builds import BuildSettings
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.sharing import ShareSettings
from ansible_collections.boardlab.nsight.plugins.plugin_utils._sharing import archive, nsys_report
from ansible_collections.boardlab.nsight.plugins.plugin_utils._sharing.choosing import pack_files, pack_run
from ansible_collections.boardlab.nsight.plugins.plugin_utils._sharing.packing import Packing
from ansible_collections.boardlab.nsight.plugins.plugin_utils._sharing.wire import encoded
from tests.support.leaks import found_in, unpack
from tests.support.made_up_results import add_run, row

TOKEN, SETTING = "token-31cc-a", "setting-90fe"


@pytest.fixture
def share(tmp_path):
    """Returns the unpacked archive, and why each file was left out."""

    def pack(chosen=lambda host: True, env=None, **variables):
        given = {"results_dir": str(tmp_path / "results"), "cache_dir": str(tmp_path / "cache"), **variables}
        given = {f"nsight_{name}": value for name, value in {**given, "offline": True}.items()}
        (tmp_path / "scratch").mkdir()
        packing = Packing(tmp_path / "scratch", BuildSettings(given), runs_profilers=False)
        if "files" in variables:
            pack_files(packing, ShareSettings(given))
        else:
            pack_run(packing, ShareSettings(given), chosen, lambda host, job: env or {})
        archive.write_archive(packing, "a test", tmp_path / "out.tar.gz")
        left_out = {item.name.name: item.left_out for item in packing.items if item.left_out}
        return unpack(tmp_path / "out.tar.gz", tmp_path / "sent"), left_out

    return pack


def add_unmasked_run(results, hosts=("orin",)):
    """As a release that masked nothing stored it."""
    said = finding("workload_failed", f"It said {TOKEN}.", severity="warning")
    summary = {"nvtx": [row("infer", 5), row(f"login {TOKEN}", 1)]}
    add_run(results, "r1", [summary], hosts, command=["./app", f"--token={TOKEN}"], findings=[said])
    return results / "r1/orin/demo/1"


def test_pages_and_exports_of_an_unmasked_result_hold_no_secret(tmp_path):
    folder = add_unmasked_run(tmp_path / "results")
    assert found_in(folder.iterdir(), [TOKEN])
    assert not found_in((tmp_path / "results/r1").iterdir(), [TOKEN])
    assert "--token=***" in (tmp_path / "results/r1/report.html").read_text()


def test_every_file_of_a_result_is_masked_whatever_its_name(share, tmp_path):
    folder = add_unmasked_run(tmp_path / "results")
    (folder / "artifacts").mkdir()
    text = f"a {TOKEN} b {SETTING}\r\n"
    for name in ("output.log", "stacks.folded", "new-kind.txt", "page.html", "artifacts/summary.json"):
        (folder / name).write_text(text)
    (folder / "wide.log").write_text(text, encoding="utf-16")
    (folder / "coloured.log").write_text(f"\x1b[1m{SETTING[:4]}\x1b[0m{SETTING[4:]}")
    (folder / f"{TOKEN}.txt").write_text("named")
    (folder / "packed.bin").write_bytes(bytes(range(256)) * 9)
    (folder / "link").symlink_to(folder / "output.log")

    top, left_out = share(env={"SETTING": SETTING})
    copy = top / "r1/orin/demo/1"
    assert not found_in(top.rglob("*"), [TOKEN, SETTING])
    assert left_out.keys() == {"***.txt", "packed.bin", "link"}
    assert all(name in (top / "README.txt").read_text() for name in left_out)
    assert {(copy / name).read_bytes() for name in ("new-kind.txt", "wide.log")} == {b"a *** b ***\r\n"}
    assert (copy / "coloured.log").read_text() == "***"
    assert "infer" in (top / "r1/report.html").read_text()
    files = json.loads((copy / "manifest.json").read_text())["files"]
    assert files == {"report.nsys-rep": sha256_of(str(copy / "report.nsys-rep"))}


def test_a_board_that_was_not_chosen_is_not_named(share, tmp_path):
    add_unmasked_run(tmp_path / "results", hosts=("orin", "prototype"))
    top, _ = share(chosen=lambda host: host == "orin")
    assert found_in(top.rglob("*"), ["orin", "prototype"]).keys() == {"orin"}


def test_a_variable_that_holds_the_board_s_name_does_not_cost_its_files(share, tmp_path):
    add_unmasked_run(tmp_path / "results", hosts=("orin-lab-01",))
    top, left_out = share(env={"BOARD": "orin-lab-01"})
    assert not left_out and "orin-lab-01" in (top / "r1/report.html").read_text()


def test_two_files_of_one_name_are_both_packed(share, tmp_path):
    paths = [tmp_path / "a/run.log", tmp_path / "b/RUN.log"]
    for path in paths:
        path.parent.mkdir()
        path.write_text(f"{path.parent.name} HF_TOKEN={TOKEN}\n")
    top, _ = share(files=list(map(str, paths)))
    copies = sorted(path.read_text() for path in top.glob("files/*/*.log"))
    assert copies == ["a HF_TOKEN=***\n", "b HF_TOKEN=***\n"]


def test_an_archive_with_nothing_in_it_is_refused(share, tmp_path):
    (tmp_path / "model.bin").write_bytes(bytes(range(256)))
    with pytest.raises(Refusal, match=r"model\.bin cannot be packed: it is neither text"):
        share(files=str(tmp_path / "model.bin"))


def test_only_an_archive_that_share_made_is_replaced(share, tmp_path):
    add_unmasked_run(tmp_path / "results")
    share()
    archive.refuse_foreign(tmp_path / "out.tar.gz")
    tarfile.open(tmp_path / "theirs.tar.gz", "w:gz").close()
    with pytest.raises(Refusal, match="share did not make it"):
        archive.refuse_foreign(tmp_path / "theirs.tar.gz")


def test_an_ncu_report_loses_its_environment_and_its_secret_arguments(share, tmp_path):
    """Constructed, since ncu records nothing without a GPU."""
    launch = encoded([(3, f"--token={TOKEN} --frames 3".encode()), (4, f"SETTING={SETTING};".encode())])
    header = encoded([(3, encoded([(9, launch), (11, f"ncu ./app --token={TOKEN}".encode())]))])
    report = b"NVR\0\2\0\0\0\x08\x07" + len(header).to_bytes(4, "little") + header
    (tmp_path / "a.ncu-rep").write_bytes(report)
    top, _ = share(files=str(tmp_path / "a.ncu-rep"))
    copy = next(top.glob("files/*/a.ncu-rep")).read_bytes()
    assert len(copy) == len(report) and b"--frames 3" in copy
    assert not found_in(top.rglob("*"), [TOKEN, SETTING])


def test_every_ncu_sample_is_packed(share, samples):
    top, left_out = share(files=str(samples / "ncu/*.ncu-rep"))
    assert not left_out and len(list(top.glob("files/*/*.ncu-rep"))) == len(list(samples.glob("ncu/*.ncu-rep")))


def test_a_cut_or_damaged_report_is_left_out_and_named(share, samples, tmp_path):
    whole = (samples / "nsys/2025.5-gb200-kernels.nsys-rep").read_bytes()
    (tmp_path / "in").mkdir()
    (tmp_path / "in/cut.nsys-rep").write_bytes(whole[:-100])
    (tmp_path / "in/holed.nsys-rep").write_bytes(whole[:2000] + bytes(30000) + whole[32000:])
    (tmp_path / "in/whole.bin").write_bytes(whole)
    top, left_out = share(files=str(tmp_path / "in/*"))
    assert left_out.keys() == {"cut.nsys-rep", "holed.nsys-rep"}
    assert [os.path.basename(path) for path in top.glob("files/*/*.*")] == ["whole.bin"]


def test_a_report_whose_copy_still_holds_an_environment_is_left_out(share, samples, monkeypatch):
    monkeypatch.setattr(nsys_report, "blanked", lambda data, spans: data)
    with pytest.raises(Refusal, match="holds a secret or an environment"):
        share(files=str(samples / "nsys/2025.5-gb200-kernels.nsys-rep"))
