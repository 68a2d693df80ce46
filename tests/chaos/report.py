"""What a run did and found."""

from collections import Counter

from django.db.models import Q

from flowx_django.ledger import Kind
from flowx_django.models import FlowInstance, JournalEntry
from tests.chaos.faults import ANYWHERE

MOST_SHOWN = 10
_SIGNS = (Kind.TAKEN_OVER, Kind.UNKNOWN, Kind.LATE_RESULT, Kind.DISPUTED)


def compile_report(injector, books, findings, seconds):
    injected = injector.injected
    roots = FlowInstance.objects.filter(parent=None)
    rows = list(JournalEntry.objects.filter(Q(kind__in=_SIGNS) | Q(data__contains='"by":"operator"')))
    kinds = Counter(row.kind for row in rows)
    lost = [row for row in rows if row.kind == Kind.UNKNOWN and row.entry.error.type.endswith("StepLost")]
    repairs = [row for row in rows if row.entry.by]
    return {
        "seconds": round(seconds),
        "sagas": _count(roots.values_list("state", flat=True)),
        "child instances": FlowInstance.objects.exclude(parent=None).count(),
        "provider entries": _count(entry.kind for entries in books.by_reference.values() for entry in entries),
        "faults": _count(fault.action for fault, _ in injected),
        "faults landed": _count(fault.point.partition("-")[2] or ANYWHERE for fault, _ in injected),
        "workers that exited": injector.workers.count_own_exits(),
        "takeovers": kinds[Kind.TAKEN_OVER],
        "doubts from lost attempts": _count(row.name for row in lost),
        "doubts from exceptions": kinds[Kind.UNKNOWN] - len(lost),
        "late results": kinds[Kind.LATE_RESULT],
        "late results disputed": kinds[Kind.DISPUTED],
        "instances repaired": len({row.instance_id for row in repairs}),
        "repairs": _count(
            f"{row.name} {row.kind}".strip() if row.position is not None else row.kind for row in repairs
        ),
        "findings": _count(finding.kind for finding in findings),
    }


def describe(report):
    for name, value in report.items():
        if isinstance(value, dict):
            parts = ", ".join(f"{part} {count:,}" for part, count in value.items())
            yield f"{name:<26} {sum(value.values()):>7,}  {parts}".rstrip()
        else:
            yield f"{name:<26} {value:>7,}"


def explain(findings, injected):
    """The first findings, each with the faults that caught its instance, and its journal."""
    for finding in findings[:MOST_SHOWN]:
        yield f"\n{finding.kind}: {finding.detail}"
        for fault, instance_id in injected:
            if instance_id == str(finding.instance_id):
                yield f"  fault: {fault.action}@{fault.point}"
        for row in JournalEntry.objects.filter(instance=finding.instance_id).order_by("sequence", "id"):
            yield f"  {row.sequence:>3} {row.created_at:%H:%M:%S.%f} {row.token[-6:]} {row.name} {row.data[:240]}"


def _count(values):
    return dict(Counter(values).most_common())
