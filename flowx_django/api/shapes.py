"""Serializers that describe the reports, made from their annotations so that the schema can't drift from them."""

from functools import cache
from typing import Any, get_args, get_type_hints

from msgspec import UnsetType, inspect
from rest_framework import serializers

_PLAIN: dict[type[inspect.Type], type[serializers.Field[Any, Any, Any, Any]]] = {
    inspect.AnyType: serializers.JSONField,
    inspect.BoolType: serializers.BooleanField,
    inspect.DateTimeType: serializers.DateTimeField,
    inspect.FloatType: serializers.FloatField,
    inspect.IntType: serializers.IntegerField,
    inspect.UUIDType: serializers.UUIDField,
}
# Left out for a client that may not see payloads, though the reports always have them.
_WITHHELD = frozenset({"why"})


def named(name: str, fields: dict[str, Any]) -> type[serializers.Serializer[Any]]:
    """The prefix keeps these apart from the project's own components."""
    return type(f"Flowx{name}", (serializers.Serializer,), fields)


@cache
def shape(name: str, *structs: type) -> type[serializers.Serializer[Any]]:
    fields = {}
    for struct in structs:
        info = inspect.type_info(struct)
        assert isinstance(info, inspect.StructType | inspect.DataclassType)
        hints = get_type_hints(struct)
        for field in info.fields:
            may_be_unset = hints[field.name] is Any or UnsetType in get_args(hints[field.name])
            fields[field.name] = _field(field.type, required=not (may_be_unset or field.name in _WITHHELD))
    return named(name, fields)


def _field(info: inspect.Type, **options: Any) -> serializers.Field[Any, Any, Any, Any]:
    match info:
        case inspect.UnionType(types=(only, inspect.NoneType()) | (inspect.NoneType(), only)):
            return _field(only, allow_null=True, **options)
        case inspect.StructType(cls=cls) | inspect.DataclassType(cls=cls):
            return shape(cls.__name__, cls)(**options)
        case inspect.CollectionType(item_type=item):
            return serializers.ListField(child=_field(item), **options)
        case inspect.DictType(value_type=value):
            return serializers.DictField(child=_field(value), **options)
        case inspect.EnumType(cls=cls):
            # Not a ChoiceField, whose component would be named after the field and collide with the project's.
            return serializers.CharField(help_text=f"One of {', '.join(item.value for item in cls)}.", **options)
        case inspect.StrType():
            return serializers.CharField(allow_blank=True, **options)
    return _PLAIN[type(info)](**options)
