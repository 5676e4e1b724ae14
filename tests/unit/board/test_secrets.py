"""What is taken for a secret, and what is left alone."""

import json
import time

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import finding
from ansible_collections.boardlab.nsight.plugins.module_utils._records.job import new_job
from ansible_collections.boardlab.nsight.plugins.module_utils._records.manifest import read_manifest
from ansible_collections.boardlab.nsight.plugins.module_utils._secrets.known import Secrets
from ansible_collections.boardlab.nsight.plugins.module_utils._secrets.named import masked
from ansible_collections.boardlab.nsight.plugins.module_utils._spool.hiding import add_secrets_of, hide_secrets


@pytest.mark.parametrize(
    "text",
    [
        "./app --token=@@ --frames 3",
        "./app --api-key @@ --frames 3",
        "./app --db.password '@@'",
        "env HF_TOKEN=@@ ./app",
        "AWS_SECRET_ACCESS_KEY=@@",
        'got {"accessToken": "@@", "n": 1}',
        "['./app', '--password', '@@']",
        "Authorization: Bearer @@",
        "password: @@",
        "api_key = @@",
        "rtsp://admin:@@@camera/stream",
        "GET /model?token=@@&size=3",
        "größe İİ --token=@@",
    ],
)
def test_a_value_that_its_name_marks_is_masked(text):
    assert masked(text.replace("@@", "q7-Zr81x", 1)) == text.replace("@@", "***", 1)


@pytest.mark.parametrize(
    "text",
    [
        "./llm --max-tokens 512 --tokenizer llama-3 --key-file id.pem --no-auth --frames 3",
        "first token: 35 ms, tokens=512, time_per_token=2.5ms",
        "PASS: test_decoder",
        "key: frame_17",
        "void cub::SortKeys<int>(int*) ns::token::parse",
        "PWD=/home/nvidia keyframe=every-other",
        "https://example.org:8443/a@b",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert masked(text) == text


def test_a_secret_argument_is_masked_to_its_end_and_where_the_workload_repeats_it():
    secrets, command = Secrets(), ["./app", "--password", "two words-91", "--frames", "3"]
    secrets.add_command(command)
    assert secrets.mask_document(command, prose=True) == ["./app", "--password", "***", "--frames", "3"]
    assert secrets.mask("refused two words-91.") == "refused ***."


def test_a_variable_that_is_a_plain_word_is_masked_in_free_text_but_not_in_a_range_s_name():
    secrets = Secrets()
    for name, value in {"STAGE": "infer", "DEVICE": "0", "PATH": "/opt/app/bin"}.items():
        secrets.add_variable(name, value)
    assert secrets.mask("infer 0 inference DEVICE=0 /opt/app/bin") == "*** 0 inference DEVICE=*** /opt/app/bin"
    assert secrets.mask("infer", prose=False) == "infer"


@pytest.mark.parametrize("piece", ["token", "token=", "key: ", '--pass "', "a://a:", "BEGIN PRIVATE KEY-----"])
def test_long_repetitive_output_is_masked_in_good_time(piece):
    began = time.process_time()
    masked(piece * 10000)
    assert time.process_time() - began < 3


def test_no_field_of_a_manifest_holds_a_secret_and_the_controller_can_still_mask_the_output(tmp_path):
    markers = ["setting-90fe1", "token-31cc", "hook-6e2a", "later-04bd"]
    (tmp_path / "output.log").write_text(" ".join(markers))
    job = new_job("demo", "nsys", ["./app", "--token=" + markers[1]])
    job.update(env={"SETTING": markers[0], "LEVEL": "warning"}, before=["./login", "--password", markers[2]])
    said = finding("workload_failed", "It said: " + " ".join(markers[:3]), severity="warning")
    stored = {"status": "ok", "command": job["command"], "findings": [said], "files": {"output.log": ""}}
    manifest = read_manifest({**stored, "added_later": {"command": ["./client", "--api-key", markers[3], markers[0]]}})

    hide_secrets(manifest, job, str(tmp_path))
    assert [marker for marker in markers if marker in json.dumps(manifest)] == []
    assert manifest["findings"][0]["severity"] == "warning"
    secrets = Secrets()
    add_secrets_of(secrets, manifest, str(tmp_path))
    assert secrets.mask((tmp_path / "output.log").read_text()) == "*** *** *** ***"
