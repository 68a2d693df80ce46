"""What can't be done inside the caller's transaction."""

from django.db import connections

from flowx_django.exceptions import (
    UsageError,
)
from flowx_django.store.database import in_user_transaction


def refuse_in_transaction(what: str) -> None:
    """On any database: steps write to the project's, even where the journal has one of its own."""
    if any(map(in_user_transaction, connections.all(initialized_only=True))):
        raise UsageError(
            f"{what} can't be used inside transaction.atomic(): the journal would roll back while the effects stayed, "
            "and no worker could see it. Use start(), which joins the transaction, or leave the transaction; under "
            "ATOMIC_REQUESTS, mark the view with @transaction.non_atomic_requests."
        )
