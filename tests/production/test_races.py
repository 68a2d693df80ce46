import pytest

from flowx_django.worker.loop import Shift
from flowx_django.worker.scan import run_due
from tests.production import sagas


@pytest.mark.django_db(transaction=True)
def test_a_cancel_that_comes_after_the_last_child_has_ended_still_ends_the_parent():
    instance = sagas.order.start("r", approval=True)
    shift = Shift(stopping=lambda: shift.ran == 3)  # the parent, then its two children
    shift.work([""])
    instance.cancel()
    run_due()
    instance.refresh_from_db()
    assert instance.state == "cancelled", instance.reason
    assert sagas.effects("r") == sagas.REVERSED
