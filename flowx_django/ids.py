"""Identifiers, as the 32 hex digits that both databases accept for a UUID."""

import os
import time


def ordered_id() -> str:
    """A version 7 UUID with sub-microsecond order, so that new rows land at the end of their indexes."""
    milliseconds, rest = divmod(time.time_ns(), 1_000_000)
    random = int.from_bytes(os.urandom(8)) >> 2 | 1 << 63
    return f"{milliseconds:012x}7{rest * 4096 // 1_000_000:03x}{random:016x}"
