"""A Celery worker gets SIGKILL in a step or an undo of each effect."""

import pytest

from flowx_django import Happened, NotHappened, repair
from tests.processes.gates import Gate
from tests.processes.outcomes import BY, kinds, resolve, settles
from tests.processes.sagas import EFFECTS, effects, script
from tests.processes.watching import MOMENTS, steps_called
from tests.support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("broker")


@pytest.fixture
def kill_at(cluster):
    def kill_at(point, *names):
        gate = Gate(point).close()
        instance = script.start(*names)
        victim = cluster.celery_worker(wait=False)
        gate.wait()
        victim.kill()
        return instance

    return kill_at


@pytest.mark.parametrize("moment", MOMENTS)
@pytest.mark.parametrize("prefix", ["proc_", "proc_undo_"], ids=["step", "undo"])
@pytest.mark.parametrize("effect", EFFECTS)
def test_every_effect_happens_once(kill_at, effect, prefix, moment):
    victim, pair = prefix + effect, [f"proc_{effect}", f"proc_undo_{effect}"]
    instance = kill_at(f"{moment} {victim}", "proc_hold", pair[0], "proc_refuse")

    if effect == "external" and moment != "after":
        assert settles(instance, working=True) == "indeterminate"
        assert effects().count(victim) == (moment == "inside")
        assert "proc_release" not in effects()
        resolve(instance, Happened(None) if moment == "inside" else NotHappened())

    assert settles(instance, working=True) == "compensated"
    assert effects() == sorted(["proc_hold", "proc_release", *([] if effect == "read_only" else pair)])
    assert steps_called().count(victim) == (2 if moment == "inside" and effect != "external" else 1)
    assert steps_called()[-2:] == [pair[1], "proc_release"]


@pytest.mark.parametrize("moment", ["before", "inside"])
def test_reconcile_asks_the_provider(kill_at, moment):
    instance = kill_at(f"{moment} proc_reconciled", "proc_reconciled")
    assert settles(instance, working=True) == "completed"
    assert effects() == ["proc_reconciled"]


def test_compensate_in_doubt_undoes_the_step_too(kill_at):
    instance = kill_at("inside proc_hasty", "proc_hold", "proc_hasty")
    assert settles(instance, working=True) == "compensated"
    assert steps_called() == ["proc_hold", "proc_hasty", "proc_undo_external", "proc_release"]


def test_a_known_result_is_not_rolled_back_with_the_next_database_step(kill_at):
    instance = kill_at("inside proc_database", "proc_external", "proc_database")
    assert settles(instance, working=True) == "completed"
    assert effects() == ["proc_database", "proc_external"]


def test_a_known_result_does_not_wait_for_a_body_that_hangs(cluster):
    gate = Gate("body").close()
    instance = script.start("proc_external", "body_gate")
    victim = cluster.celery_worker(wait=False)
    gate.wait()
    wait_until(lambda: "succeeded" in kinds(instance))
    victim.kill()
    assert settles(instance, working=True) == "completed"
    assert effects() == ["proc_external"]


@pytest.mark.parametrize(
    ("killer", "state", "most_deaths"),
    [
        ("die", "blocked", 5),
        ("proc_die_database", "blocked", 5),
        ("proc_die_read_only", "compensated", 3),
        ("proc_die_idempotent", "indeterminate", 3),
        ("proc_die_external", "indeterminate", 1),
    ],
)
def test_code_that_always_kills_its_process_is_given_up_on(cluster, killer, state, most_deaths):
    instance, bystander = script.start("proc_hold", killer), script.start("proc_database")
    worker = cluster.celery_worker(
        pool="prefork", concurrency=2, settings={"FLOWX": {"LEASE_SECONDS": 1, "SCAN_SECONDS": 0.1}}
    )
    assert settles(instance) == state
    assert kinds(instance).count("taken_over") <= most_deaths
    assert settles(bystander) == "completed"
    assert worker.alive

    if state == "blocked":
        assert effects(instance) == ["proc_hold"]
        repair.unwind(instance, **BY)
        assert settles(instance) == "compensated"
        assert effects(instance) == ["proc_hold", "proc_release"]
