"""Starting, running, signalling and cancelling instances, and reading their results."""

from flowx_django.client.lookups import flows_for, get
from flowx_django.client.messages import cancel, signal
from flowx_django.client.results import aresult, result
from flowx_django.client.starting import follow, run, start, start_once
from flowx_django.client.transactions import refuse_in_transaction

__all__ = [
    "aresult",
    "cancel",
    "flows_for",
    "follow",
    "get",
    "refuse_in_transaction",
    "result",
    "run",
    "signal",
    "start",
    "start_once",
]
