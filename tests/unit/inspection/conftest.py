import pytest

from ansible_collections.boardlab.nsight.plugins.plugin_utils._inspection.inspector import Inspector


@pytest.fixture
def inspect(tmp_path):
    """Takes text, bytes or a path. Text needs no build, so there are no settings for one."""

    def run(content, check_mode=False):
        path = content
        if isinstance(content, (str, bytes)):
            path = tmp_path / "sent"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        (inspection,) = Inspector(tmp_path / "results", None, "", check_mode).inspect_all([path])
        inspection.codes = [item["code"] for item in inspection.findings]
        inspection.told = "\n".join([*inspection.details(), *(item["message"] for item in inspection.findings)])
        return inspection

    return run
