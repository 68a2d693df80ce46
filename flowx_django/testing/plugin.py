"""The pytest fixture `flowx`. Every pytest run loads this module, with or without Django set up."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from flowx_django.testing.tester import FlowTester


@pytest.fixture
def flowx(db: None) -> Iterator["FlowTester"]:
    """A `FlowTester` on pytest-django's test database."""
    from flowx_django.testing.tester import FlowTester

    with FlowTester() as tester:
        yield tester
