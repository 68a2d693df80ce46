"""A carrier with no idempotency keys: every request sends a parcel. The address picks the behaviour."""

from example_project.providers import ledger

UNSERVED_ADDRESS = "Atlantis"
TIMEOUT_ADDRESS = "Bermuda Triangle"  # The parcel is booked, and the answer is lost.


class AddressNotServed(Exception):
    pass


def book_parcel(reference: str, address: str) -> str:
    if address == UNSERVED_ADDRESS:
        raise AddressNotServed(f"No carrier serves {address}.")
    entry, _ = ledger.record("parcel", reference)
    if address == TIMEOUT_ADDRESS:
        raise TimeoutError("The carrier did not answer.")
    return entry.id
