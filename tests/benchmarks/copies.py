"""Filling a database by SQL with copies of instances that the engine really wrote."""

_COLUMNS = "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = %s"
_AGE = "make_interval(secs => (%(count)s - number) * %(spacing)s)"
# Ordered by age, as the engine's own are.
_NEW_ID = (
    "CAST(lpad(to_hex(%(now)s - CAST((%(count)s - number) * %(spacing)s * 1000 AS bigint)), 12, '0') "
    "|| left(md5(number || ':' || %(now)s), 20) AS uuid)"
)


def copy_instances(database, originals, count, spacing=0.001):
    """Add `count` copies, with their journals, of each id of `originals` in turn, `spacing` seconds apart in age."""
    now = database.value("SELECT CAST(extract(epoch FROM now()) * 1000 AS bigint)")
    params = {"originals": originals, "count": count, "spacing": spacing, "now": now}
    # The copies refer to each other rightly, and checking that would take most of the time.
    database.execute("SET session_replication_role = replica")
    for table, reference in (("flowx_instance", "id"), ("flowx_journal", "instance_id")):
        values = {
            name: f"original.{name}" + (f" - {_AGE}" if kind.startswith("timestamp") else "")
            for name, kind in database.execute(_COLUMNS, [table])
            if name != "id"
        } | {reference: "copy.id"}
        database.execute(
            f"WITH original AS MATERIALIZED (SELECT * FROM {table} WHERE {reference} = ANY(%(originals)s)) "
            f"INSERT INTO {table} ({', '.join(values)}) SELECT {', '.join(values.values())} "
            f"FROM (SELECT number, {_NEW_ID} AS id FROM generate_series(1, %(count)s) AS number OFFSET 0) AS copy "
            f"JOIN original ON original.{reference} = (%(originals)s)[1 + mod(number, {len(originals)})]",
            params,
        )
    database.execute("RESET session_replication_role")
    database.execute("VACUUM ANALYZE flowx_instance, flowx_journal")
