"""The code really changes: each release is a module of its own, which only its own processes import."""

from itertools import count
from textwrap import dedent

import pytest

from flowx_django import repair
from flowx_django.models import FlowInstance
from tests.processes.outcomes import BY, settles
from tests.processes.sagas import effects
from tests.processes.watching import steps_called

PRELUDE = """
from flowx_django import *
from tests.processes.sagas import traced_step

hold = traced_step("hold", "database", compensate_with=traced_step("release", "database"))
bill = traced_step("bill", "external")
"""
FIRST = """
@flow("deployed")
def deployed():
    hold()
    bill()
    wait_for("go")
"""


class Release:
    def __init__(self, cluster, folder, source):
        folder.mkdir()
        (folder / "release.py").write_text(source)
        self.cluster = cluster
        self.overrides = {"settings": {"TEST_IMPORTS": ["release"]}, "env": {"PYTHONPATH": str(folder)}}

    def start(self, name="deployed"):
        """Start an instance, and run it until it waits."""
        code = f"import flowx_django; print(flowx_django.get_flow({name!r}).run().pk)"
        printed = self.cluster.manage("shell", "--no-imports", "--command", code, **self.overrides)
        return FlowInstance.objects.get(pk=printed.strip())

    def resume(self, *instances):
        for instance in instances:
            instance.signal("go")
        self.work()
        for instance in instances:
            instance.refresh_from_db()

    def work(self):
        self.cluster.manage("flowx", "recover", "--inline", **self.overrides)


@pytest.fixture
def deploy(cluster, tmp_path):
    numbers = count(1)
    return lambda source, prelude=PRELUDE: Release(
        cluster, tmp_path / f"release{next(numbers)}", prelude + dedent(source)
    )


def test_a_comment_changes_nothing(deploy):
    instance = deploy(FIRST).start()
    deploy(FIRST.replace("bill()", "bill()  # in euros\n")).resume(instance)
    assert (instance.state, steps_called()) == ("completed", ["hold", "bill"])


def test_swapped_steps_block_until_the_deploy_is_reverted(deploy):
    first = deploy(FIRST)
    instance = first.start()
    deploy(FIRST.replace("hold()\n    bill()", "bill()\n    hold()")).resume(instance)
    assert instance.state == "blocked"
    assert "hold" in instance.reason
    assert "bill" in instance.reason

    repair.retry(instance, **BY)
    first.work()
    assert (settles(instance), steps_called()) == ("completed", ["hold", "bill"])


def test_versions_run_side_by_side(deploy):
    first = deploy(FIRST)
    old = first.start()
    second = deploy(f'{FIRST}\n@flow("deployed", version=2)\ndef newer():\n    wait_for("go")\n    bill()\n')
    new = second.start()
    assert (old.version, new.version) == (1, 2)

    first.resume(new)
    assert (new.state, steps_called(new)) == ("waiting", [])

    second.resume(old)
    assert (old.state, steps_called(old)) == ("completed", ["hold", "bill"])
    assert (settles(new), steps_called(new)) == ("completed", ["bill"])


def test_a_patch_is_for_instances_that_have_not_passed_it(deploy):
    old = deploy(FIRST).start()
    second = deploy("""
        check, notify = traced_step("check", "database"), traced_step("notify", "database")

        @flow("deployed")
        def deployed():
            hold()
            if patched("check"):
                check()
            bill()
            wait_for("go")
            if patched("notify"):
                notify()
    """)
    new = second.start()
    second.resume(old, new)
    assert (old.state, steps_called(old)) == ("completed", ["hold", "bill", "notify"])
    assert (new.state, steps_called(new)) == ("completed", ["hold", "check", "bill", "notify"])


def test_aliases_cover_a_renamed_flow_step_and_undo(deploy):
    instance = deploy(FIRST).start()
    renamed = PRELUDE.replace('"hold",', '"reserve",').replace(
        '"release", "database"))', '"free", "database", aliases="release"), aliases="hold")'
    )
    source = FIRST.replace('"deployed"', '"renamed", aliases="deployed"') + '    raise StepFailed("No.")\n'
    deploy(source, renamed).resume(instance)
    assert (instance.state, steps_called()) == ("compensated", ["hold", "bill", "free"])


def test_an_undo_whose_code_was_removed_stays_owed(deploy):
    failing = FIRST + '    raise StepFailed("No.")\n'
    first = deploy(failing)
    instance = first.start()
    deploy(failing, PRELUDE.replace(', compensate_with=traced_step("release", "database")', "")).resume(instance)
    assert FlowInstance.objects.stuck().get() == instance
    assert "release" in instance.reason
    assert effects() == ["bill", "hold"]

    repair.retry(instance, **BY)
    first.work()
    assert (settles(instance), effects()) == ("compensated", ["bill", "hold", "release"])
