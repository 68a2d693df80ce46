"""Journals and calls as text, for the message of a failed test."""

from collections import Counter
from collections.abc import Sequence

from flowx_django.models import FlowInstance, JournalEntry
from flowx_django.states import Effect
from flowx_django.testing.attempts import Attempt


def journal_text(instance: FlowInstance) -> str:
    redact = instance.redactor(instance.ledger()).text
    title = f"Journal of {instance}, which is {instance.state}. {instance.reason}".rstrip()
    return "\n".join([title, *(redact(_line(row)) for row in instance.journal)])


def calls_text(attempts: Sequence[Attempt]) -> str:
    lines = [f"Calls: {', '.join(attempt.name for attempt in attempts) or 'none'}"]
    repeats = Counter(
        (attempt.name, attempt.context.idempotency_key)
        for attempt in attempts
        if attempt.step.effect is Effect.IDEMPOTENT and attempt.error is None
    )
    lines += [
        f'{name!r} ran {count} times with one idempotency key, because its effect is "idempotent". If that did it '
        'twice, give the provider current_step().idempotency_key, or make the effect "external".'
        for (name, _), count in repeats.items()
        if count > 1
    ]
    return "\n".join(lines)


def _line(row: JournalEntry) -> str:
    entry = row.entry
    details = (
        row.name or (entry.call and f"({entry.call.type})"),
        entry.undo and "(undo)",
        entry.attempt and f"attempt {entry.attempt}",
        entry.state,
        entry.disposition,
        entry.error,
        entry.by and f"by {entry.by}",
    )
    return f"{row.sequence:4} {row.kind:16} {' '.join(str(detail) for detail in details if detail)}".rstrip()
