"""Sleeping, and waiting for signals."""

from collections.abc import Sequence

from msgspec import Raw

from flowx_django.engine.mail import read_mail
from flowx_django.engine.run import Run
from flowx_django.exceptions import SignalTimeout
from flowx_django.ledger import Entry, Kind, Record


def sleep(run: Run, record: Record) -> None:
    until = record.call.until
    assert until is not None
    if _interrupted(run, record):
        return
    if run.journal.now() < until:
        raise run.park(f"Sleeping until {until:%Y-%m-%d %H:%M:%S %Z}.", until)
    run.log(Entry(Kind.SUCCEEDED, record.position))


def wait(run: Run, record: Record, names: Sequence[str]) -> None:
    until = record.call.until
    timed_out = until is not None and run.journal.now() >= until
    if timed_out:
        read_mail(run)  # after reading the clock, so that every signal committed in time is seen
    if _interrupted(run, record):
        return
    for message in run.signals:
        if message.name in names and (until is None or message.created_at <= until):
            run.signals.remove(message)
            run.journal.consume(message)
            run.log(Entry(Kind.SUCCEEDED, record.position, value=Raw(message.payload), name=message.name))
            return
    wanted = " or ".join(map(repr, names))
    if not timed_out:
        raise run.park(f"Waiting for the signal {wanted}.", until)
    run.log(
        Entry(
            Kind.FAILED, record.position, error=run.payloads.failure(SignalTimeout(f"No signal {wanted} came in time."))
        )
    )


def _interrupted(run: Run, record: Record) -> bool:
    if run.journal.news:
        read_mail(run)
    if run.interruption() is None:
        return False
    run.log(Entry(Kind.FAILED, record.position, interrupted=True))
    return True
