"""What is taken for a secret, and what is left alone."""

import json
import time

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._diagnosis.reasons import add_last_output, with_reason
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
        "log: Authorization: @@",
        "curl -u admin:@@ https://example.org",
        "curl -fsS --user 'admin:@@'",
        "sshpass -p @@ ssh board",
        "docker login -u ci -p @@ registry.example.org",
        "postgresql://ann@example.org:@@@db/x",
        "https://@@@git.example.org/x.git",
        "https://@@:x-oauth-basic@git.example.org/x.git",
        "https://s3.example.org/x?X-Amz-Signature=@@",
        "https://blob.example.org/x?sv=2&amp;sig=@@&amp;se=1",
        "rtspsrc user-id=admin user-pw=@@ latency=0",
        "Server=db;Pwd=@@",
        "login user=admin pass=@@",
        "API key: @@",
        "using the secret key = @@",
        "psk=@@",
        "password      = @@",
        "api_key   : @@",
        "ros2 run demo node --ros-args -p api_key:=@@",
        "mysql -u root -p@@ shop",
        'password => "@@"',
        "os.environ['HF_TOKEN'] = '@@'",
        '"passwords": ["@@"]',
        '<entry key="password">@@</entry>',
        "db:\n  password:\n    @@\n  port: 5432",
        "api_token: >-\n  @@\nport: 5432",
        "-----BEGIN PGP PRIVATE KEY BLOCK-----@@-----END PGP PRIVATE KEY BLOCK-----",
        'token= "@@"',
        "{'password': b'@@'}",
        '{"name": "API_TOKEN", "value": "@@"}',
        '[{"name": "A", "value": "1"}, {"value": "@@", "name": "API_TOKEN"}]',
        "- value: @@\n  name: DB_PASSWORD\n",
        "- name: DB_PASSWORD\n  value: @@",
        '<property name="password" value="@@"/>',
        "<password>@@</password>",
        '<ns:password type="plain">\n  @@\n</ns:password>',
        '<camera user="admin" password="@@"/>',
        "{&quot;password&quot;: &quot;@@&quot;}",
        'said "{\\"password\\": \\"@@\\"}"',
    ],
)
@pytest.mark.parametrize("secret", ["q7-Zr81x", "swordfish", "1234abcd", "9081726354"])
def test_a_value_that_its_name_marks_is_masked(text, secret):
    assert masked(text.replace("@@", secret, 1)) == text.replace("@@", "***", 1)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("log: Authorization: ApiKey q7-Zr81x", "log: Authorization: ***"),
        ('> Authorization: Digest username="ann", response="q7-Zr81x"x', "> Authorization: ***"),
        ("log: Cookie: a=1; session=q7-Zr81x", "log: Cookie: ***"),
        ("curl -H 'Cookie: a=1; b=q7-Zr81x' host", "curl -H 'Cookie: ***' host"),
        ("got eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.q7-Zr81x_k back", "got *** back"),
        ("rtsp://admin:q7@Zr/81x@cam/s", "rtsp://admin:***@cam/s"),
        ("rtsp://admin:q7/Zr81x@cam/s", "rtsp://admin:***@cam/s"),
        ('{"password": "q7\\"Zr 81x", "n": 1}', '{"password": "***", "n": 1}'),
        ("set password=q7'Zr81x now", "set password=*** now"),
        ("password = q7 Zr81x\nnext", "password = ***\nnext"),
        ("db:\n  password: q7 Zr81x\n  port: 1", "db:\n  password: ***\n  port: 1"),
        ("render pass=q7-Zr81x", "render pass=***"),
    ],
)
def test_no_part_of_a_secret_is_left(text, shown):
    assert masked(text) == shown == masked(shown)


def test_a_loader_s_variable_is_a_secret_if_its_name_says_so():
    secrets = Secrets()
    secrets.add_variable("LD_LICENSE_TOKEN", "q7-Zr81x")
    secrets.add_variable("LD_PRELOAD", "libhook-17.so")

    assert secrets.mask("q7-Zr81x libhook-17.so") == "*** libhook-17.so"


@pytest.mark.parametrize(
    ("env", "command", "printed"),
    [
        ({"DB_PASSWORD": "correcthorse"}, [], "correcthorse"),
        ({"PGPASSWORD": "/y2+abcDEF1234"}, [], "/y2+abcDEF1234"),
        ({"CAMERA": "rtsp://admin:q7%40Zr81x@cam/s"}, [], "q7@Zr81x"),
        ({}, ["-p", "api_key:=q7-Zr81x"], "q7-Zr81x"),
    ],
)
def test_a_marked_secret_is_masked_in_a_name_whatever_it_looks_like(env, command, printed):
    secrets = Secrets()
    secrets.add_job({"env": env, "command": command})

    assert secrets.mask("login " + printed, prose=False) == "login ***"


def test_quoted_output_is_not_cut_inside_a_word():
    secret = "q7Zr81x" * 6
    cause = with_reason("workload_failed", "It failed.", secret + " y" * 340 + "\n" + "x" * 270 + " denied " + secret)

    assert "denied" in cause["message"] and "Zr81x" not in cause["message"] + cause["evidence"].partition("denied")[0]


def test_an_option_that_only_its_program_marks_is_masked_in_a_command_and_in_output():
    secrets, command = Secrets(), ["curl", "-u", "admin:q7-Zr81x", "https://example.org"]
    secrets.add_command(command)

    assert secrets.mask_document(command, prose=True) == ["curl", "-u", "admin:***", "https://example.org"]
    assert secrets.mask("refused q7-Zr81x") == "refused ***"


def test_a_failed_program_s_last_line_is_masked_and_never_dropped():
    def last(printed, **env):
        return add_last_output(finding("workload_failed", "It failed."), printed, env)["message"]

    assert last("cannot open the camera in fast mode", MODE="fast").endswith("cannot open the camera in fast mode")
    assert last("cannot reach lab-7.example.org", HOST="lab-7.example.org").endswith("cannot reach ***")
    # The line is cut short inside the value.
    assert "q7-Z" not in last("x" * 290 + " q7-Zr81x-0123456789", KEY="q7-Zr81x-0123456789")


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
        "ssh://git@example.org/x.git",
        "docker run -u 1000:video image",
        "render pass=shadow",
        "render pass=ShadowMap, pass=depth_pre_2",
        "token: prefill",
        "sort key=depth",
        "time_to_first_token: 123456 us",
        "ms_per_token=1.5e-03",
        "forward_pass=120345us",
        "sig=SIGSEGV",
        "pass=conv2d SORT_KEY=depth AUTH_SERVICE=detector-01",
        "--token-budget 131072 TOKEN_THROUGHPUT=123456.7 PASS=123456 FAIL=0",
        "credentials:\n  user: ann",
        "signature=serving_default",
        "next_token=151645 logprob=-0.3 latency=12",
        "<token>7</token> <key>name</key> <password/>",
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


MORE_PIECES = [
    "key=1&",
    "token=q7-Zr81x&",
    "A=1&",
    "curl ",
    "eyJ",
    "<password>",
    "Cookie: ",
    "pass=on ",
    "value=password ",
    "://a@",
]


@pytest.mark.parametrize(
    "piece", ["token", "token=", "key: ", '--pass "', "a://a:", "BEGIN PRIVATE KEY-----", *MORE_PIECES]
)
def test_long_repetitive_output_is_masked_in_good_time(piece):
    began = time.process_time()
    secrets = Secrets()
    secrets.add_variable("A", "1")
    secrets.mask("GET /x?" + piece * 20000)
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
