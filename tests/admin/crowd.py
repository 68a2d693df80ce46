"""A table as a busy site has it: a tenth parked on timers, one in 10,000 each blocked and in doubt, the rest ended."""

from django.db import connection

from flowx_django.models import FlowInstance

_FILL = """
INSERT INTO flowx_instance (id, flow_name, version, profile, key, owner, state, arguments, due_at, created_at,
                            updated_at, ended_at, tracked_model, tracked_pk)
SELECT md5(n::text)::uuid, 'flow.' || mod(n, 21), 1, 'durable', 'key-' || n, 'team-' || mod(n, 3), state, '{}',
       CASE WHEN state = 'waiting' THEN now() + interval '1 day' + n * interval '1 second' END, at, at,
       CASE WHEN state IN ('completed', 'compensated') THEN at END, 'shop.order', n::text
FROM generate_series(%s, 1, -1) AS n,
     LATERAL (SELECT now() - n * interval '2 seconds' AS at, CASE
         WHEN mod(n, 10) = 0 THEN 'waiting' WHEN mod(n, 10000) = 1 THEN 'blocked'
         WHEN mod(n, 10000) = 2 THEN 'indeterminate' WHEN mod(n, 17) = 0 THEN 'compensated' ELSE 'completed'
     END AS state) AS facts
"""


def fill(count):
    with connection.cursor() as cursor:
        cursor.execute(_FILL, [count])
        cursor.execute(f"ANALYZE {FlowInstance._meta.db_table}")


def rows_read(sql):
    """How many rows of the table PostgreSQL looks at to answer this."""

    def count(node):
        own = node["Actual Rows"] + node.get("Rows Removed by Filter", 0)
        reads_table = node.get("Relation Name") == FlowInstance._meta.db_table
        return reads_table * own * node["Actual Loops"] + sum(map(count, node.get("Plans", ())))

    with connection.cursor() as cursor:
        cursor.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {sql}")
        return count(cursor.fetchone()[0][0]["Plan"])
