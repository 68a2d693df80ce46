"""Ways to break the engine, which show that the audit can fail."""

import os
from unittest import mock

from django.db import connection

FENCE = "fence"
ATTEMPT_RECORD = "attempt-record"
VARIABLE = "CHAOS_SABOTAGE"


def apply_to_database():
    if os.environ[VARIABLE] == FENCE:
        with connection.cursor() as cursor:
            cursor.execute("ALTER TABLE flowx_journal DROP CONSTRAINT flowx_fence")
            cursor.execute("CREATE INDEX ON flowx_journal (instance_id, sequence)")


def apply_to_worker():
    if os.environ[VARIABLE] == ATTEMPT_RECORD:
        mock.patch("flowx_django.engine.attempts._record_first", return_value=True).start()
