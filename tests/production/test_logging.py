import logging

import pytest

from flowx_django.telemetry import FlowContextFilter
from tests.production import sagas

pytestmark = pytest.mark.django_db(transaction=True)


def fields(record):
    return record.flowx_instance, record.flowx_flow, record.flowx_step, record.flowx_attempt


def test_the_engines_records_name_the_instance_flow_step_and_attempt(caplog):
    instance = sagas.in_doubt.run()
    assert [(record.levelname, *fields(record)) for record in caplog.records] == [
        ("WARNING", str(instance.id), "prod.in_doubt", "prod_time_out", 1),
        ("ERROR", str(instance.id), "prod.in_doubt", None, None),
    ]


def test_a_refusal_and_its_unwind_are_only_information(caplog):
    with caplog.at_level(logging.INFO, "flowx_django"):
        instance = sagas.order.run("r", possible=False)
    records = [record for record in caplog.records if record.name == "flowx_django"]
    assert {record.levelname for record in records} == {"INFO"}
    assert records[-1].getMessage().startswith(f"prod.order {instance.id}: compensated.")


def test_the_filter_gives_a_projects_own_records_the_same_fields(caplog, monkeypatch):
    monkeypatch.setattr(caplog.handler, "filters", [FlowContextFilter()])
    instance = sagas.payment.run("r")
    sagas.logger.warning("Outside any step.")
    assert [fields(record) for record in caplog.records] == [
        (str(instance.id), "prod.payment", "prod_charge", 1),
        (None, None, None, None),
    ]
