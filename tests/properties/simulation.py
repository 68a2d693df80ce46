"""One case on the real engine and store, until nothing is left that a worker, time or a person can do."""

import itertools
import random
import threading
from contextlib import ExitStack, suppress
from datetime import timedelta
from unittest.mock import patch

from django.db import OperationalError
from django.db.models import Min

from flowx_django import FlowEnded, RepairRefused, RetryPolicy, clock, repair
from flowx_django.definitions import registry
from flowx_django.engine import attempts
from flowx_django.models import FlowInstance
from flowx_django.store import claims, renewals
from flowx_django.store.database import Database
from flowx_django.testing import commits, timers
from flowx_django.testing.report import journal_text
from flowx_django.testing.seams import Seams, SimulatedCrash
from flowx_django.worker.scan import scan
from tests.properties import promises
from tests.properties.person import BY, Person
from tests.properties.program import Program
from tests.properties.workers import Worker
from tests.properties.world import World

MOST_TURNS = 1_500
IDLE_POINTS = 3  # what a turn with no work counts as, towards the end of a freeze


class Disconnected(OperationalError):
    pass


def simulate(case):
    """The broken promises, and the story of the run if there are any."""
    with ExitStack() as stack:
        stack.enter_context(registry.isolated())
        stack.enter_context(commits.rolled_back())
        stack.enter_context(timers.movable_clock())
        # Far longer than a run takes, so that only the simulation decides when a retry or a lease is due.
        stack.enter_context(patch.object(attempts, "USUAL_RETRY", RetryPolicy(delay=600)))
        simulation = Simulation(case, stack)
        simulation.run()
        return simulation.broken, simulation.story() if simulation.broken else ""


class Simulation:
    def __init__(self, case, stack):
        self.db, self.world = Database(), World()
        self.program = Program(case, self._call, self.world.ask, self._observe)
        self.person = Person(self.world, self.program, case.undoes_by_hand, self._note)
        self.seen = {}  # what bodies saw, once the journal had it
        self.overtaken = set()
        self.broken, self.log, self.workers = [], [], []
        self._points, self._intervention = 0, None
        self._events, self._last_event = list(case.events), 0
        self._random, self._payloads = random.Random(case.order), itertools.count()
        self._seams = Seams(self._at)
        self._seams.install(stack)
        commits.run_hooks_at_commit(stack)
        self.db.connection.inc_thread_sharing()
        stack.callback(self.db.connection.dec_thread_sharing)

    def run(self):
        self.root = self.program.root.start()
        for _ in range(MOST_TURNS):
            if not (self._work() or self._idle()):
                break
        self.broken += promises.at_the_end(self)

    def instances(self):
        return list(FlowInstance.objects.order_by("id"))

    def story(self):
        return "\n\n".join(["\n".join(self.log), *map(journal_text, self.instances())])

    # The scheduler.

    def _work(self):
        clock.offset += timedelta(milliseconds=1)
        worker = next((worker for worker in self.workers if worker.wakes_at <= self._points), None) or self._claim()
        if worker is None:
            return False
        worker.resume()
        if worker.finished:
            self.workers.remove(worker)
            self._seams.expire_leases()
            if not isinstance(worker.error, SimulatedCrash | Disconnected | None):
                raise worker.error
        if event := self._intervention:
            self._intervention = None
            self._intervene(event, worker)
        return True

    def _claim(self):
        scan(self.db, grace=0)
        due = FlowInstance.objects.filter(lease_owner=None, due_at__lte=clock.DatabaseNow()).order_by("id")
        if not (ids := list(due.values_list("id", flat=True))):
            return None
        self.workers.append(Worker(claims.claim(self.db, "", tree=self._random.choice(ids).hex)))
        return self.workers[-1]

    def _idle(self):
        self.broken += promises.at_rest(self.instances())
        self._points += IDLE_POINTS
        if any(worker.wakes_at <= self._points for worker in self.workers) or self.person.act(self.instances()):
            return True
        if due := FlowInstance.objects.aggregate(next=Min("due_at"))["next"]:
            clock.offset += due - self.db.read_time()
            return True
        for instance in self.instances():
            if instance.reason.startswith("Waiting for the signal"):
                instance.signal("go", next(self._payloads))
                return True
        for worker in self.workers:
            worker.wakes_at = 0
            return True
        return False

    def _intervene(self, event, worker):
        if event.what in ("stall", "go_stale"):
            worker.was_frozen, worker.wakes_at = True, self._points + event.amount + 1
            if event.what == "go_stale":
                renewals.give_up(self.db, worker.lease.row)
                worker.lease.pulse.surrendered = True
            return
        targets = [instance for instance in self.instances() if not instance.flow_name.startswith("undo_flow")]
        target = targets[event.amount % len(targets)]
        with suppress(RepairRefused, FlowEnded):
            if event.what == "signal":
                target.signal("go", next(self._payloads))
            elif event.what == "cancel":
                target.cancel()
            else:
                getattr(repair, event.what)(target, **BY)
            self._note(f"{event.what} {target.flow_name}")

    # On a worker's thread.

    def _at(self, point):
        worker = threading.current_thread()
        self._points += 1
        clock.offset += timedelta(milliseconds=1)
        self._note(point)
        if point.step is None and point.when == "after":
            self.broken += promises.on_replay(self.seen, worker.unconfirmed)
            worker.unconfirmed = []
        event = next(iter(self._events), None)
        if event and self._can_befall(event, worker, point):
            del self._events[0]
            self._last_event = self._points
            self._note(f"!! {event.what}")
            if event.what == "crash":
                raise self._seams.crash(point)
            if event.what == "disconnect":
                raise Disconnected from ConnectionResetError()
            self._intervention = event
            worker.stop()
        elif not self.db.in_user_transaction() and self._another_thaws(worker):
            worker.stop()

    def _can_befall(self, event, worker, point):
        if self._points <= self._last_event + event.gap:
            return False
        if event.at_step and not (point.step and point.when == event.at_step):
            return False
        if event.what == "crash":
            return not worker.is_spared
        if event.what == "disconnect":
            return point.step is None and not (point.when == "after" and worker.lease.pulse.step)
        return not self.db.in_user_transaction()

    def _another_thaws(self, worker):
        return any(other.wakes_at <= self._points for other in self.workers[: self.workers.index(worker)])

    def _call(self, path, undo, key, effect, script, result):
        worker = threading.current_thread()
        if effect in ("external", "idempotent"):
            self.broken += promises.on_attempt(self.db)
            if worker.was_frozen and (path, undo) in self.world.judged:
                worker.is_spared = True
                self.overtaken.add((path, undo))
        return self.world.call(path, undo, key, effect, script, result, must_answer=worker.is_spared)

    def _observe(self, what, value):
        threading.current_thread().unconfirmed.append((what, value))

    def _note(self, text):
        thread = threading.current_thread()
        who = f"{thread.name} {thread.lease.row.flow_name}" if isinstance(thread, Worker) else "outside"
        self.log.append(f"{self._points:3} {who}: {text}")
