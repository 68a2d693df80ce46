"""The journal's entries, and everything that follows from them alone: what is owed, and what is in doubt."""

from flowx_django.ledger.entries import ROOT, CallSpec, CallType, Entry, Kind, UndoSpec
from flowx_django.ledger.fold import Dispute, Ledger
from flowx_django.ledger.records import Progress, Record

__all__ = ["ROOT", "CallSpec", "CallType", "Dispute", "Entry", "Kind", "Ledger", "Progress", "Record", "UndoSpec"]
