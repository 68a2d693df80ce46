from dataclasses import dataclass

from flowx_django.commands import Command, CommandOperation, CommandOperationFailure, CommandOperations, Save
from tests.benchmarks.app.models import Note
from tests.benchmarks.work import act


@dataclass(frozen=True)
class AddOne(CommandOperation):
    number: int
    declines: bool

    def execute(self) -> None:
        act("do", self.number, self.declines)

    def compensate(self, failure: CommandOperationFailure) -> None:
        if failure.invocation_completed:
            act("undo", self.number)


@dataclass(frozen=True)
class CountUp(Command):
    steps: int
    fails: bool

    def handle(self):
        operations = (AddOne(number, self.fails and number == self.steps - 1) for number in range(self.steps))
        return CommandOperations(operations), Save(Note(text="counted"))
