"""How a run holds values: as stored JSON or, in an ephemeral flow, as the objects themselves."""

from collections.abc import Mapping
from typing import Any

from msgspec import Raw

from flowx_django.codec import values
from flowx_django.codec.failures import Failure, live_failure
from flowx_django.definitions.signatures import Signature


class Stored:
    pack = staticmethod(values.encode)
    unpack = staticmethod(values.decode)
    failure = staticmethod(Failure.of)

    @staticmethod
    def pack_arguments(signature: Signature, arguments: Mapping[str, Any]) -> dict[str, Raw]:
        if not arguments:
            return {}
        annotations, descriptions = signature.annotations, signature.descriptions
        packed = {
            name: values.encode(value, annotations[name], descriptions[name]) for name, value in arguments.items()
        }
        if len(packed) > 1:
            values.check_size(sum(map(len, packed.values())), f"arguments of {signature.title}")
        return packed

    @staticmethod
    def unpack_arguments(signature: Signature, packed: Mapping[str, Raw], load_rows: bool) -> dict[str, Any]:
        annotations = signature.annotations
        return {name: values.decode(raw, annotations.get(name, Any), load_rows) for name, raw in packed.items()}


class Kept(Stored):
    failure = staticmethod(live_failure)

    @staticmethod
    def pack(value: Any, annotation: Any, what: str) -> Any:
        return value

    @staticmethod
    def unpack(raw: Any, annotation: Any, load_rows: bool = False) -> Any:
        return raw

    @staticmethod
    def pack_arguments(signature: Signature, arguments: Any) -> Any:
        return arguments

    @staticmethod
    def unpack_arguments(signature: Signature, packed: Any, load_rows: bool) -> Any:
        return packed
