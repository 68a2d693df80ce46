from django.db.models import F

from example_project.fulfilment.models import Order, PaymentAuth, Pick, Reservation, ReturnShipment, Shipment, Stage
from flowx_django import Flow, StepFailed, Tracks, begin_saga, flow, once, step, wait_for

REPORTS = ("done", "failed")


def await_report(stage: Stage) -> str:
    if wait_for(*REPORTS).name == "failed":
        raise StepFailed(f"{stage!r} was reported as failed.")
    return "done"


def stage_flow(name: str, model: type[Stage]) -> Flow[[Stage], str]:
    tracks = Tracks(model.status, failed="failed", cancelled="cancelled")
    return flow(f"fulfilment.{name}", tracks=tracks, signals=REPORTS)(await_report)


authorize = stage_flow("authorize", PaymentAuth)
reserve = stage_flow("reserve", Reservation)
pick = stage_flow("pick", Pick)
dispatch = stage_flow("dispatch", Shipment)
receive_return = stage_flow("receive_return", ReturnShipment)


def new(model: type[Stage], order: Order) -> Stage:
    return once(f"new {model.__name__}", lambda: model._default_manager.create(order=order))


@step(effect="database")
def call_off(stage: Stage) -> None:
    stage.undone = True
    stage.save(update_fields=["undone"])


@step(effect="database")
def revoke_points(order: Order) -> None:
    order.customer.points = F("points") - order.points
    order.customer.save(update_fields=["points"])


@flow("fulfilment.take_back")
def take_back(stage: Stage, order: Order) -> None:
    receive_return(new(ReturnShipment, order))
    call_off(stage)


@flow("fulfilment.order", tracks=Tracks(Order.status, failed="rejected", cancelled="cancelled"))
def fulfil(order: Order) -> str:
    with begin_saga() as saga:
        saga.on_unwind(revoke_points.bind(order))  # The checkout gave them, before this flow began.
        saga.run(new(PaymentAuth, order), compensate_with=call_off)
        saga.run(new(Reservation, order), compensate_with=call_off)
        saga.run(new(Pick, order), compensate_with=call_off)
        shipment = new(Shipment, order)
        saga.run(shipment, compensate_with=take_back.bind(shipment, order))
        if wait_for("accepted", "refused").name == "refused":
            raise StepFailed("The customer refused the parcel.")
        saga.complete()
    return "shipped"
