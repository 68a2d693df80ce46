"""E1006 has to agree with the codec, so each type is tried on both."""

import collections
import dataclasses
import datetime
import enum
import pathlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal, NamedTuple, NewType, Protocol, TypedDict
from uuid import UUID

import pytest
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from example_project.shop.models import Order, Product
from flowx_django import UnstorableValue
from flowx_django.analysis.storable import storage_problem
from flowx_django.codec import values
from flowx_django.codec.references import RowReference

ORDER = RowReference(Order, 1)
Colour = enum.Enum("Colour", "RED")


class Client: ...


class Sized(Protocol):
    def __len__(self): ...


@dataclasses.dataclass
class Money:
    amount: Decimal


@dataclasses.dataclass
class Basket:
    order: Order
    prices: list[Money]
    parent: "Basket | None" = None
    client: Client | None = None


@dataclasses.dataclass
class Session:
    client: Client


class Pair(NamedTuple):
    left: int


class Address(TypedDict):
    city: str


STORABLE = [
    *((type(value), value) for value in (1, 1.5, "a", None, b"a", Decimal(1), UUID(int=1), [], {}, (), {1})),
    (datetime.datetime, datetime.datetime(2020, 1, 1)),
    (Any, 1),
    (object, 1),
    (Sized, "a"),
    (Literal["a"], "a"),
    (NewType("Sku", str), "a"),
    (Decimal | str | UUID, "a"),
    (str | pathlib.Path, "a"),
    (Iterable[int], [1]),
    (tuple[int, ...], (1,)),
    (dict[tuple[int, int], Decimal | str], {(1, 2): "a"}),
    (Colour, Colour.RED),
    (Model, ORDER),
    (Order | Product, ORDER),
    (list[Order], [ORDER]),
    (Money | None, Money(Decimal(1))),
    (Sequence[Money], [Money(Decimal(1))]),
    (Mapping[str, Money], {"a": Money(Decimal(1))}),
    (Basket, Basket(ORDER, [Money(Decimal(1))])),
    (Pair, Pair(1)),
    (Address, {"city": "a"}),
]
UNSTORABLE = [
    (Client, Client()),
    (Client | None, Client()),
    (list[Client], [Client()]),
    (dict[str, list[Client]], {"a": [Client()]}),
    (Session, Session(Client())),
    (Money | Basket, Money(Decimal(1))),
    (list[Money | Basket], [Money(Decimal(1))]),
    (pathlib.Path, pathlib.Path("a")),
    (HttpRequest, HttpRequest()),
    (QuerySet, Order.objects.none()),
    (Callable[[], int], int),
    (Iterator[int], iter([])),
    (type[Order], Order),
    (ValueError, ValueError()),
    (collections.deque, collections.deque()),
]


@pytest.mark.parametrize(("annotation", "value"), STORABLE, ids=[str(case[0]) for case in STORABLE])
def test_what_the_codec_stores_is_accepted(annotation, value):
    assert values.decode(values.encode(value, annotation, "value"), annotation) == value
    assert storage_problem(annotation) is None


@pytest.mark.parametrize(("annotation", "value"), UNSTORABLE, ids=[str(case[0]) for case in UNSTORABLE])
def test_what_the_codec_refuses_is_reported(annotation, value):
    with pytest.raises(UnstorableValue):
        values.encode(value, annotation, "value")
    assert storage_problem(annotation)


def test_only_what_a_journal_would_hold_is_reported(project):
    project.assert_marked("""
        class Client: ...
        @step  # E1006 E1006
        def stored(client: Client) -> Client: ...
        @step
        def in_memory(client: Client) -> Client: ...
        @step
        def give_back(failure: Failure, client: Client = Client()) -> Client: ...
        @step(compensate_with=give_back)
        def defaulted(later: "Unimported", gateway: Client = Client()): ...
        @flow  # E1006
        def durable(client: Client):
            stored(client); stored(client); defaulted(1)
        @flow(profile="ephemeral")
        def ephemeral(client: Client):
            in_memory(client)
    """)
