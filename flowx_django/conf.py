"""The `FLOWX` setting, validated."""

import difflib
from functools import cache
from typing import Annotated

import msgspec
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver

Seconds = Annotated[float, msgspec.Meta(gt=0, le=10**9)]
Count = Annotated[int, msgspec.Meta(gt=0)]


class Config(msgspec.Struct, frozen=True, rename="upper"):
    lease_seconds: Seconds = 15
    scan_seconds: Seconds = 1
    queue: Annotated[str, msgspec.Meta(max_length=200)] | None = None
    stuck_seconds: Seconds = 300
    compensation_budget_seconds: Annotated[float, msgspec.Meta(ge=0)] = 30
    retention_days: Annotated[float, msgspec.Meta(ge=0, le=10**5)] | None = None
    max_payload_bytes: Count = 2 * 1024 * 1024
    max_journal_entries: Count = 100_000
    services: dict[str, str] = {}
    context: list[str] = []


@cache
def config() -> Config:
    given = getattr(settings, "FLOWX", {})
    known = Config.__struct_encode_fields__
    for name in given if isinstance(given, dict) else ():
        if name not in known:
            close = difflib.get_close_matches(str(name).upper(), known, n=1)
            fix = f"Did you mean {close[0]!r}?" if close else f"The settings are {', '.join(known)}."
            raise ImproperlyConfigured(f"FLOWX has no setting {name!r}. {fix}")
    try:
        # Not strict, so that numbers may come straight from the environment.
        return msgspec.convert(given, Config, strict=False)
    except msgspec.ValidationError as error:
        raise ImproperlyConfigured(f"The FLOWX setting is invalid: {error}.") from None


@receiver(setting_changed)
def _forget(setting: str, **kwargs: object) -> None:
    if setting == "FLOWX":
        config.cache_clear()
