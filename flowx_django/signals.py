"""Django signals. Each is sent after the commit that it reports, and a receiver that raises harms nothing."""

from django.dispatch import Signal

# These four are sent with `sender=FlowInstance` and `instance=`.
flow_ended = Signal()
flow_blocked = Signal()
flow_indeterminate = Signal()
flow_compensation_failed = Signal()

# Sent with `queue=` when work has become due there.
work_due = Signal()
