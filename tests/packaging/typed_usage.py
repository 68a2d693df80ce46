"""Only ever read by `mypy --strict`, which fails on an ignore that isn't needed: each marks a mistake it must catch."""

from decimal import Decimal
from typing import assert_type

from flowx_django import Call, RetryPolicy, begin_saga, current_step, flow, gather, once, step
from flowx_django.models import FlowInstance


@step
def refund(result: str) -> None: ...


@step(effect="idempotent", compensate_with=refund, retry=RetryPolicy(attempts=5))
def charge(amount: Decimal, *, card: str = "") -> str:
    return current_step().idempotency_key


@step(effect="read_only")
async def weigh(parcel: int) -> float:
    return 1.5


def existing(count: int) -> bytes:
    return bytes(count)


wrapped = step(name="wrapped")(existing)
step(effect="idempotant")  # type: ignore[call-overload]
step(retries=3)  # type: ignore[call-overload]


@flow
def parcel(number: int) -> float:
    return weigh(number)


@flow("order.place", owner="orders")
def order(amount: Decimal) -> str:
    assert_type(charge(amount, card="visa"), str)
    assert_type(weigh(1), float)
    assert_type(wrapped(1), bytes)
    assert_type(parcel(1), float)
    assert_type(parcel.options(queue="slow")(1), float)
    assert_type(once("count", lambda: 1), int)
    charge("ten")  # type: ignore[arg-type]
    charge(amount, "visa")  # type: ignore[call-arg]
    weigh()  # type: ignore[call-arg]
    wrapped("one")  # type: ignore[arg-type]
    parcel("one")  # type: ignore[arg-type]

    assert_type(charge.bind(amount), Call[str])
    assert_type(parcel.options(lock="scales").bind(1), Call[float])
    charge.bind(amount, cart="visa")  # type: ignore[call-arg]
    parcel.bind("one")  # type: ignore[arg-type]

    assert_type(gather(weigh.bind(1), parcel.bind(2), limit=1), list[float])
    assert_type(gather(*[weigh.bind(n) for n in range(3)], return_exceptions=True), list[float | Exception])
    gather(weigh(1))  # type: ignore[call-overload]

    with begin_saga() as saga:
        receipt = saga.run(charge.bind(amount), compensate_with=refund)
        assert_type(receipt, str)
        saga.run(charge(amount))  # type: ignore[call-overload]
        saga.run(charge.bind(amount), compensate_with=existing)  # type: ignore[call-overload]
        saga.complete()
    return receipt


def view(amount: Decimal) -> None:
    assert_type(order.start(amount), FlowInstance[str])
    assert_type(order.run(amount).result(), str)
    assert_type(order.options(key="order-7").start(amount).result(timeout=5), str)
    assert_type(parcel.get("parcel-7").result(), float)
    order.start(10)  # type: ignore[arg-type]
    order.run()  # type: ignore[call-arg]
    order.options(key="order-7").run("ten")  # type: ignore[arg-type]
    order.options(id="order-7")  # type: ignore[call-arg]


async def async_view(amount: Decimal) -> None:
    assert_type(await (await order.astart(amount)).aresult(), str)
    await order.arun("ten")  # type: ignore[arg-type]
