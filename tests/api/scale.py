"""Times the list endpoint on a PostgreSQL of its own: `python -m tests.api.scale [INSTANCES]`."""

import os
import statistics
import sys
import time

import django

from tests.support.servers import Postgres

RUNS = 9

# Ten seconds apart. One in 10,000 is indeterminate, one blocked, one of a rare flow and owner; one in 20 is parked.
FILL = """
INSERT INTO flowx_instance
    (id, flow_name, version, profile, key, owner, state, arguments, due_at, created_at, updated_at, ended_at)
SELECT lpad(to_hex(n), 32, '0')::uuid, CASE WHEN n %% 10000 = 3 THEN 'rare' ELSE 'flow' || n %% 7 END, 1, 'durable',
    'key' || n, CASE WHEN n %% 10000 = 3 THEN 'rare' ELSE 'shop' END, state, '{}',
    CASE WHEN state = 'waiting' THEN now() + interval '1 day' END, at, at, CASE WHEN state = 'completed' THEN at END
FROM generate_series(1, %(count)s) AS n,
    LATERAL (SELECT now() - (%(count)s - n) * interval '10 seconds' AS at,
        CASE WHEN n %% 10000 = 1 THEN 'indeterminate' WHEN n %% 10000 = 2 THEN 'blocked'
            WHEN n %% 20 = 0 THEN 'waiting' ELSE 'completed' END AS state) AS facts
"""


def measure(count):
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.db import connection
    from django.test import override_settings
    from rest_framework.test import APIClient

    from flowx_django import reports
    from flowx_django.api.paging import page

    call_command("migrate", verbosity=0)
    with connection.cursor() as cursor:
        cursor.execute(FILL, {"count": count})
        cursor.execute("VACUUM ANALYZE flowx_instance")
    middle = reports.find().get(key=f"key{count // 2}")
    deep = page(reports.find().filter(created_at__lte=middle.created_at), None, 1).cursor
    client = APIClient()
    client.force_authenticate(User(is_superuser=True))
    queries = (
        *("", f"cursor={deep}", "state=completed", f"state=completed&cursor={deep}", "state=blocked&state=waiting"),
        *("view=stuck", "view=indeterminate", "flow=rare", "owner=rare", "key=key7", "search=key7"),
        *("flow=flow1&state=blocked", "flow=flow1&state=waiting", "owner=shop&flow=rare"),
    )
    with override_settings(ROOT_URLCONF="tests.api.urls", ALLOWED_HOSTS=["testserver"]):
        for query in queries:
            times = []
            for _ in range(RUNS):
                began = time.perf_counter()
                response = client.get(f"/api/instances/?{query}")
                times.append(time.perf_counter() - began)
            print(f"{statistics.median(times) * 1000:7.1f} ms {len(response.json()['results']):3} rows  ?{query[:40]}")


if __name__ == "__main__":
    with Postgres() as server:
        os.environ.update(DATABASE_URL=server.url, DJANGO_SETTINGS_MODULE="tests.settings")
        django.setup()
        measure(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
