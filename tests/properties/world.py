"""The providers: what was really done and undone. It knows nothing of journals."""

from collections import Counter
from dataclasses import dataclass

from example_project.shop.models import Product
from flowx_django import Happened, NotHappened, RetryLater, StepFailed


@dataclass(frozen=True)
class Fact:
    number: int
    path: str
    key: str
    reverses: tuple[int, ...] | None  # for an undo, the effects that it took back
    in_database: bool  # then it holds only if its transaction committed


class World:
    def __init__(self):
        self._facts = []
        self._calls = Counter()
        self.judged = set()  # paths that somebody has asked about or undone, and so acted on the answer

    def facts(self, path, undo):
        committed = set(Product.objects.values_list("stock", flat=True))
        return [
            fact
            for fact in self._facts
            if fact.path == path and (fact.reverses is not None) == undo
            if fact.number in committed or not fact.in_database
        ]

    def standing(self, path):
        gone = {number for fact in self.facts(path, undo=True) for number in fact.reverses}
        return [fact.number for fact in self.facts(path, undo=False) if fact.number not in gone]

    def call(self, path, undo, key, effect, script, result=None, must_answer=False):
        turn = self._calls[path, undo]
        self._calls[path, undo] += 1
        behaviour = script[turn] if turn < len(script) else "work"
        earlier = [fact for fact in self.facts(path, undo) if fact.key == key and effect == "idempotent"]
        if behaviour == "refuse" and not earlier:
            raise StepFailed(f"refused on call {turn}")
        if behaviour == "later":
            raise RetryLater(after=600)
        if behaviour == "raise_before":
            raise ConnectionError(f"not sent on call {turn}")
        if earlier:
            number = earlier[0].number
        elif undo:
            number = self.reverse(path, result, key, effect == "database")
        else:
            number = -turn if effect == "read_only" else self._add(path, key, None, effect == "database")
        if behaviour == "raise_after" and not must_answer:
            raise TimeoutError(f"no answer on call {turn}")
        return number

    def reverse(self, path, result, key="by hand", in_database=False):
        """Without a result, as for a step in doubt, it takes back whatever stands."""
        if result is None:
            self.judged.add((path, False))
        return self._add(path, key, tuple(self.standing(path)) if result is None else (result,), in_database)

    def ask(self, path, undo, key):
        self.judged.add((path, undo))
        if undo:
            return Happened(0) if any(fact.key == key for fact in self.facts(path, True)) else NotHappened()
        standing = self.standing(path)
        return Happened(standing[-1]) if standing else NotHappened()

    def _add(self, path, key, reverses, in_database):
        fact = Fact(len(self._facts) + 1, path, key, reverses, in_database)
        self._facts.append(fact)
        if in_database:
            Product.objects.create(name=path, stock=fact.number)
        return fact.number
