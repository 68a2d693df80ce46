import json
import subprocess
import sys

import pytest

from tests.support.cluster import ROOT
from tests.support.programs import require_program

pytestmark = pytest.mark.postgres

# Each of these does harm only to an engine that lacks the protection in its name.
AGAINST_THE_FENCE = "freeze-process@before-reserve_stock"
AGAINST_THE_ATTEMPT_RECORD = "kill-process@after-ship"


@pytest.fixture
def chaos(tmp_path):
    require_program("initdb")
    require_program("redis-server")

    def run(sagas, faults, *options):
        arguments = ["--json", f"--logs={tmp_path}", f"--sagas={sagas}", f"--faults={len(faults)}", *options]
        command = [sys.executable, "-m", "tests.chaos", *arguments, "--only", *faults]
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as rig:
            try:
                report, _ = rig.communicate()
            finally:
                rig.terminate()  # Not a kill, so that after a timeout it still stops its servers.
        return rig.returncode, json.loads(report)

    return run


def test_a_short_run_audits_clean(chaos):
    faults = [
        AGAINST_THE_FENCE,
        AGAINST_THE_ATTEMPT_RECORD,
        "flush-broker@after-write",
        "freeze-worker@after-charge",
        "kill-process@after-refund",
        "restart-broker@before-write",
        "freeze-process@after-ship",
        "kill-worker@after-release_stock",
        "kill-process@before-ship",
        "crash-database@after-charge",
    ]
    status, report = chaos(400, faults)

    assert (status, report["findings"]) == (0, {})
    assert sum(report["sagas"].values()) == 400
    assert report["sagas"].keys() == {"completed", "compensated", "cancelled", "failed"}
    assert sum(report["faults"].values()) == len(faults)
    assert report["doubts from lost attempts"].keys() >= {"refund", "ship"}
    assert report["takeovers"]
    assert report["late results"]
    assert report["instances repaired"]


def test_without_the_fence_a_thawed_worker_takes_stock_twice(chaos):
    status, report = chaos(30, [AGAINST_THE_FENCE] * 3, "--sabotage", "fence")

    assert status == 1
    assert "wrong stock" in report["findings"]


def test_without_the_attempt_record_a_parcel_is_sent_twice(chaos):
    status, report = chaos(30, [AGAINST_THE_ATTEMPT_RECORD] * 2, "--sabotage", "attempt-record")

    assert status == 1
    assert "duplicated effect" in report["findings"]
