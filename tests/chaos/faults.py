"""Choosing faults, and injecting them."""

import math
import random
import time
from itertools import cycle, islice
from typing import NamedTuple

from tests.chaos.traps import POINTS
from tests.support.waiting import wait_until

# A worker is a `celery worker` with its whole pool. A process is one member of a pool.
WEIGHTS = {
    "kill-process": 6,
    "kill-worker": 3,
    "freeze-process": 6,
    "freeze-worker": 3,
    "flush-broker": 2,
    "restart-broker": 1,
    "crash-database": 2,
}
ANYWHERE = "anywhere"
TRAP_SECONDS = 4
LONG_OUTAGE_SHARE = 0.2


class Fault(NamedTuple):
    action: str
    point: str

    @classmethod
    def parse(cls, text):
        action, _, point = text.partition("@")
        if action not in WEIGHTS or point not in POINTS:
            raise ValueError(text)
        return cls(action, point)


def plan(count, seed, only):
    """Dealt from shuffled decks, so that even a short run has a spread of actions and points."""
    if only:
        return list(islice(cycle(only), count))
    rng = random.Random(seed)
    actions = [action for action, weight in WEIGHTS.items() for _ in range(weight)]

    def deal(deck):
        return [card for _ in range(count // len(deck) + 1) for card in rng.sample(deck, len(deck))][:count]

    return [Fault(*pair) for pair in zip(deal(actions), deal([*POINTS, ANYWHERE]), strict=True)]


class Injector:
    def __init__(self, workers, database, broker, traps, lease_seconds, seed):
        self.workers, self.database, self.broker, self.traps = workers, database, broker, traps
        self.lease_seconds = lease_seconds
        self.rng = random.Random(seed)
        self.injected = []  # each fault as it really landed, with the instance that it caught
        self.stopped = False

    def inject_all(self, faults, customers):
        """Each fault releases its share of the sagas, so that the faults are spread over all of them."""
        for number, fault in enumerate(faults, 1):
            wait_until(lambda: self.stopped or customers.started == customers.released, timeout=600)
            if self.stopped:
                break
            self.workers.wait_for_a_spare()
            customers.released = math.ceil(len(customers.sagas) * number / len(faults))
            self._inject(fault)
        customers.released = len(customers.sagas)
        self.workers.wait_for_thaws()

    def _inject(self, fault):
        with self.traps.set(fault.point, 0.3 if fault.point == ANYWHERE else TRAP_SECONDS) as catch:
            worker = catch and self.workers.owner_of(catch.pid)
            if not worker:
                catch, worker = None, self.rng.choice(wait_until(self.workers.healthy))
                fault = Fault(fault.action.replace("process", "worker"), ANYWHERE)
            self._strike(fault.action, worker, catch)
        self.injected.append((fault, catch and catch.instance_id))
        if fault.action == "restart-broker":
            self.broker.start()
        elif fault.action == "crash-database":
            # A worker waits two leases for its database, so a long outage makes it give up what it holds.
            time.sleep(2.5 * self.lease_seconds if self.rng.random() < LONG_OUTAGE_SHARE else 0)
            self.database.start()

    def _strike(self, action, worker, catch):
        {
            "kill-process": lambda: self.workers.kill_process(catch.pid),
            "kill-worker": worker.kill,
            "freeze-process": lambda: self.workers.freeze_process(catch.pid),
            "freeze-worker": lambda: self.workers.freeze(worker),
            "flush-broker": self.broker.flush,
            "restart-broker": self.broker.crash,
            "crash-database": self.database.crash,
        }[action]()
