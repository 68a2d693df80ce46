import json

import pytest

from flowx_django import telemetry
from flowx_django.models import FlowInstance
from tests.processes.gates import Gate
from tests.processes.outcomes import settles
from tests.production import sagas

START_IN_A_REQUEST = """
from opentelemetry import trace
from tests.production import sagas
with trace.get_tracer("web").start_as_current_span("POST /orders"):
    sagas.order.start("r", possible=False)
"""

RUN_AND_PRINT_METRICS = """
from tests.production import sagas, tracing
sagas.payment.run("a"), sagas.payment.run("b"), sagas.in_doubt.run()
sagas.in_memory.run(sagas.Write.objects.create())
print(tracing.reader.get_metrics_data().to_json())
"""


@pytest.fixture
def spans(cluster, tmp_path):
    cluster.settings["TEST_IMPORTS"].append("tests.production.tracing")
    return lambda: [json.loads(line) for line in (tmp_path / "spans").read_text().splitlines()]


def shell(cluster, code):
    return cluster.manage("shell", "--no-imports", "-c", code)


def test_one_trace_spans_the_start_the_workers_the_children_and_a_recovery(cluster, broker, spans):
    gate = Gate("inside prod_charge").close()
    first = cluster.celery_worker()
    shell(cluster, START_IN_A_REQUEST)
    gate.wait()
    first.kill()
    second = cluster.celery_worker(pool="prefork", concurrency=2)
    instance = FlowInstance.objects.get(flow_name="prod.order")
    assert settles(instance) == "compensated"
    second.stop()

    assert len({span["context"]["trace_id"] for span in spans()}) == 1
    named = {span["name"]: span for span in spans()}
    names = {span["context"]["span_id"]: span["name"] for span in spans()}
    parents = {name: names.get(span["parent_id"]) for name, span in named.items()}
    assert parents == {
        "POST /orders": None,
        "start prod.order": "POST /orders",
        "run prod.order": "start prod.order",
        "step prod_reserve": None,  # its run's span died with the first worker
        "step prod_charge": "run prod.order",
        "run prod.parcel": "start prod.order",
        "step prod_pack": "run prod.parcel",
        f"run {sagas.prod_look.branch.name}": "start prod.order",
        "step prod_look": f"run {sagas.prod_look.branch.name}",
        "step prod_ship": "run prod.order",
        "undo prod_unpack": "run prod.parcel",
        "undo prod_refund": "run prod.order",
        "undo prod_release": "run prod.order",
    }
    assert named["step prod_charge"]["attributes"] == {
        "flowx.flow": "prod.order",
        "flowx.instance": str(instance.id),
        "flowx.step": "prod_charge",
        "flowx.attempt": 2,
    }
    assert named["start prod.order"]["attributes"]["flowx.instance"] == str(instance.id)
    assert named["step prod_ship"]["status"] == {"status_code": "ERROR", "description": "StepFailed"}
    events = [event for span in spans() if span["name"] == "run prod.order" for event in span["events"]]
    assert [event["name"] for event in events] == ["flowx.compensated"]


def test_metrics_count_instances_and_time_attempts(cluster, spans):
    (resource,) = json.loads(shell(cluster, RUN_AND_PRINT_METRICS))["resource_metrics"]
    (scope,) = (scope for scope in resource["scope_metrics"] if scope["scope"]["name"] == "flowx_django")
    points = {metric["name"]: metric["data"]["data_points"] for metric in scope["metrics"]}
    assert {tuple(point["attributes"].values()): point["value"] for point in points["flowx.instances"]} == {
        ("prod.payment", "completed"): 2,
        ("prod.in_doubt", "indeterminate"): 1,
        ("prod.in_memory", "completed"): 1,
    }
    assert {tuple(point["attributes"].values()): point["count"] for point in points["flowx.step.duration"]} == {
        ("prod.payment", "prod_charge", "ok"): 2,
        ("prod.in_doubt", "prod_time_out", "error"): 1,
        ("prod.in_memory", "prod_look", "ok"): 1,
    }
    assert points["flowx.step.duration"][0]["explicit_bounds"][0] == 0.005
    assert "TimeoutError" in json.dumps(spans())
    assert "card 4242" not in json.dumps(spans())


@pytest.mark.django_db
def test_with_no_sdk_nothing_is_traced_or_stored():
    assert not telemetry.enabled()
    assert sagas.shipment.start("r").context is None
