"""The tables. Only `flowx_django.store` writes to them."""

from flowx_django.models.events import StreamEvent
from flowx_django.models.inbox import InboxMessage
from flowx_django.models.instances import STATE_LABELS, FlowInstance, Remembered
from flowx_django.models.journal import JournalEntry
from flowx_django.models.queries import LEASED, PAYLOAD_FIELDS, QUEUES_SQL, UNLEASED, FlowInstanceQuerySet
from flowx_django.models.views import CompensatingFlowInstance, IndeterminateFlowInstance, StuckFlowInstance

__all__ = [
    "LEASED",
    "PAYLOAD_FIELDS",
    "QUEUES_SQL",
    "STATE_LABELS",
    "UNLEASED",
    "CompensatingFlowInstance",
    "FlowInstance",
    "FlowInstanceQuerySet",
    "InboxMessage",
    "IndeterminateFlowInstance",
    "JournalEntry",
    "Remembered",
    "StreamEvent",
    "StuckFlowInstance",
]
