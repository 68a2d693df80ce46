"""An operator who tells the truth: they look at the providers, and make one repair at a time."""

import json
from contextlib import suppress

from flowx_django import Happened, NotHappened, RepairRefused, State, repair
from flowx_django.repair import Subject
from tests.properties.program import subject_of

BY = {"by": "operator", "reason": "checked"}


class Person:
    def __init__(self, world, program, undoes_by_hand, note):
        self.world, self.program, self.undoes_by_hand, self._note = world, program, undoes_by_hand, note
        self.told_of = set()  # the steps and undos whose late results were put before them

    def act(self, instances):
        terminated = any(instance.state == State.TERMINATED for instance in instances)
        by_hand = self.undoes_by_hand or terminated
        for instance in reversed(instances) if by_hand else instances:
            with suppress(RepairRefused):  # they come back to it later
                if self._repair(instance, by_hand):
                    self._note(f"the operator repaired {instance.flow_name}")
                    return True
        return False

    def _repair(self, instance, by_hand):
        if instance.state == State.PAUSED:
            repair.resume(instance, **BY)
        elif instance.state == State.BLOCKED and "workers in a row" in instance.reason:
            repair.retry(instance, **BY)
        elif instance.state == State.COMPENSATION_FAILED:
            self._mend(instance, by_hand)
        elif instance.state == State.INDETERMINATE and (asked := repair.question(instance, instance.ledger())):
            if asked.subject is Subject.LATE_RESULT:
                self._weigh(instance, asked)
            else:
                repair.resolve(instance, self.world.ask(*subject_of(asked.name), asked.idempotency_key), **BY)
        else:
            return False
        return True

    def _mend(self, instance, by_hand):
        if not by_hand:
            repair.retry(instance, **BY)
            return
        for record in instance.ledger().failed_undos():
            if not record.unwinds_child:
                self.world.reverse(subject_of(record.name(True))[0], json.loads(bytes(record.forward.value) or "null"))
        repair.mark_compensated(instance, **BY)

    def _weigh(self, instance, asked):
        path, undo = subject_of(asked.name)
        self.told_of.add((path, undo))
        effect = json.loads(bytes(asked.dispute.value) or "null")
        recorded = json.loads(bytes(asked.record.forward.value) or "null")
        act = self.program.nodes[path]
        if effect is None and not asked.dispute.stray:
            effect = recorded  # this attempt names no effect, but another may have made the recorded one
        if not undo and recorded is not None and effect == recorded and act.effect == "external":
            for other in set(self.world.standing(path)) - {recorded}:  # of the attempt that the result was put down to
                self.world.reverse(path, other)
        if undo:
            repair.mark_compensated(instance, **BY)
        elif effect not in self.world.standing(path):
            repair.resolve(instance, NotHappened(), **BY)
        elif act.undo and asked.dispute.stray:
            self.world.judged.add((path, True))
            repair.resolve(instance, Happened(), **BY)
        else:
            if effect != recorded:
                self.world.reverse(path, effect)
            repair.mark_compensated(instance, **BY)
