"""The seven promises. What should stand comes from the flow's tree and what its body saw, never from the ledger.

1. The database is the only truth: no hint is ever delivered, and everything must still end.
2. One writer: a journal never goes back to an earlier holder, and no effect is doubled.
3. An outside attempt is committed before it is made.
4. Every undo that is owed runs, once, newest first, and no other.
5. No guessing: what a flow was told, and the state that it ends in, are true of the providers.
6. A replay sees what the first run saw.
7. Whatever is unfinished is due, waits for something named, or needs a person.
"""

from itertools import combinations, groupby
from typing import NamedTuple

from flowx_django import State, current_step
from flowx_django.models import JournalEntry
from tests.properties.cases import Act, Child, Gather, Saga
from tests.properties.program import ROOT


class Broken(NamedTuple):
    promise: int
    text: str
    in_world: bool = False  # a customer would notice


def on_attempt(db):
    step = current_step()
    rows = JournalEntry.objects.filter(
        instance=step.instance_id, kind="started", position=step.position, undo=bool(step.compensating_for)
    )
    if db.in_user_transaction() or step.attempt not in [row.entry.attempt for row in rows]:
        yield Broken(3, f"attempt {step.attempt} of {step.name} was made with no record")


def on_replay(seen, observations):
    for what, value in observations:
        if seen.setdefault(what, value) != value:
            yield Broken(6, f"{what} was {seen[what]}, and is now {value}")


def at_rest(instances):
    for instance in instances:
        if not (instance.has_ended or instance.due_at or instance.reason or instance.held_by() or instance.turn):
            yield Broken(7, f"{instance.flow_name} is {instance.state}, with nothing to wait for")


def at_the_end(run):
    instances = run.instances()
    for instance in instances:
        holders = [token for token, _ in groupby(row.token for row in instance.journal)]
        if len(holders) != len(set(holders)):
            yield Broken(2, f"a fenced-out holder wrote to {instance.flow_name}")
    terminated = any(instance.state == State.TERMINATED for instance in instances)
    yield from _done_once(run, terminated)
    if unfinished := [instance for instance in instances if not instance.has_ended]:
        yield Broken(1, f"never ended: {[(each.flow_name, each.state, each.reason) for each in unfinished]}")
    elif not terminated:  # which leaves everything as it is
        yield from _states_are_true(run, instances[0])
        yield from _what_stands(run)
        if not run.overtaken and not JournalEntry.objects.filter(kind="failed", undo=True).exists():
            yield from _newest_first(run)


def _done_once(run, terminated):
    """Only a worker that acts after others have ruled on its step can double it, and a person must hear of that."""
    for path in run.program.nodes:
        for undo in (False, True):
            times = len(run.world.facts(path, undo))
            stale = {(path, undo), (path, False)} & run.overtaken
            if times > 1 and not (stale and (terminated or stale & run.person.told_of)):
                yield Broken(4 if undo else 2, f"{path} was {'undone' if undo else 'done'} {times} times", True)


def _states_are_true(run, root):
    if (root.state == State.COMPLETED) != (f"{ROOT} returned" in run.seen):
        yield Broken(5, f"the flow is {root.state}, which isn't what its body did")


def _what_stands(run):
    for path, node in run.program.nodes.items():
        unwound = _is_unwound(run, f"{path}.inside" if isinstance(node, Saga) else path)
        if isinstance(node, Saga):
            owed = f"{path} owed" in run.seen and unwound
            if bool(run.world.facts(path, undo=True)) != owed:
                yield Broken(4, f"the on_unwind of {path} {'did not run' if owed else 'ran'}", True)
        elif isinstance(node, Act) and node.effect != "read_only":
            yield from _judge_act(run, path, node, unwound)


def _judge_act(run, path, act, unwound):
    standing, seen = run.world.standing(path), run.seen.get(path)
    in_gather = isinstance(run.program.nodes[_parent(path)], Gather)
    if seen and seen[0] == "ok" and seen[1] not in [fact.number for fact in run.world.facts(path, undo=False)]:
        yield Broken(5, f"{path} returned {seen[1]}, which never happened", True)
    if act.undo and unwound:
        expected = []
    elif seen and seen[0] == "ok":
        expected = [seen[1]]
    elif (seen and act.undo) or (seen and not in_gather):
        expected = []
    else:  # no body was told, so it may have happened
        expected = standing[:1]
    if standing != expected:
        yield Broken(4 if unwound else 5, f"of {path}, {standing} stand instead of {expected}; it saw {seen}", True)


def _is_unwound(run, path):
    scopes = [scope for scope in _ancestors(path) if isinstance(run.program.nodes[scope], Saga | Child)]
    for scope in scopes:
        is_saga = isinstance(run.program.nodes[scope], Saga)
        if f"{scope} {'completed' if is_saga else 'returned'}" not in run.seen:
            return True
        if is_saga and scope == scopes[-2]:
            return False  # the point of no return
    return False


def _newest_first(run):
    spans = {
        path: (done[0].number, undone[0].number)
        for path in run.program.nodes
        if (done := run.world.facts(path, undo=False)) and (undone := run.world.facts(path, undo=True))
    }
    for earlier, later in combinations(spans, 2):
        shared = next(path for path in _ancestors(earlier) if later.startswith(f"{path}."))
        side_by_side = isinstance(run.program.nodes[shared], Gather)
        if not side_by_side and spans[later][0] < spans[earlier][1] < spans[later][1]:
            yield Broken(4, f"{earlier} was undone before {later}", True)


def _parent(path):
    return path.rpartition(".")[0]


def _ancestors(path):
    while path := _parent(path):
        yield path
