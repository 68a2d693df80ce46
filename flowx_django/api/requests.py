"""What a request may hold."""

from collections.abc import Mapping
from typing import IO, Any

import msgspec
from rest_framework import serializers
from rest_framework.exceptions import ParseError, ValidationError
from rest_framework.parsers import JSONParser

from flowx_django import reports
from flowx_django.definitions.inputs import MAX_NAME
from flowx_django.repair.actions import MAX_REASON
from flowx_django.states import State

STATES = [state.value for state in State]
MOST_PER_PAGE = 500


class StrictJSONParser(JSONParser):
    """Refuses what the journal couldn't hold: NaN, numbers that overflow, half a surrogate pair."""

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        try:
            return msgspec.json.decode(stream.read())
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise ParseError(f"The body isn't valid JSON: {error}.") from None


class AnyJSON(serializers.JSONField):
    """Takes null without `allow_null`, which OpenAPI 3.1 would get as a `oneOf` that null can't satisfy."""

    def validate_empty_values(self, data: Any) -> tuple[bool, Any]:
        return (True, None) if data is None else super().validate_empty_values(data)


class Query(serializers.Serializer[Any]):
    limit = serializers.IntegerField(min_value=1, max_value=MOST_PER_PAGE, default=50, help_text="The page's size.")


class ListQuery(Query):
    view = serializers.ChoiceField(reports.VIEWS, required=False)
    state = serializers.ListField(child=serializers.ChoiceField(STATES), required=False)
    flow = serializers.CharField(required=False)
    owner = serializers.CharField(required=False)
    key = serializers.CharField(required=False, trim_whitespace=False)
    parent_id = serializers.UUIDField(required=False, help_text="Only the children of this instance.")
    search = serializers.CharField(required=False, help_text='An id or its start, a key, or a row: "shop.Order 12".')
    created_after = serializers.DateTimeField(required=False)
    created_before = serializers.DateTimeField(required=False)
    cursor = serializers.CharField(required=False, help_text="From the `next` link of the page before.")


class DetailQuery(Query):
    before = serializers.IntegerField(
        min_value=1, required=False, help_text="Only the timeline's events that began before this sequence."
    )


class JournalQuery(Query):
    after = serializers.IntegerField(min_value=0, default=0, help_text="Only the entries past this sequence.")


class Body(serializers.Serializer[Any]):
    def to_internal_value(self, data: Any) -> Any:
        # A misspelt field would otherwise be dropped, and the request carried out without it.
        if isinstance(data, Mapping) and (unknown := data.keys() - self.fields.keys()):
            raise ValidationError({name: [f"Unknown. The fields are {', '.join(self.fields)}."] for name in unknown})
        return super().to_internal_value(data)


class Keyed(Body):
    key = serializers.CharField(
        max_length=MAX_NAME, required=False, trim_whitespace=False, help_text="In place of the Idempotency-Key header."
    )


class FlowxStart(Keyed):
    flow = serializers.CharField(help_text="A flow that is declared with api=True.")
    arguments = serializers.DictField(default=dict, help_text="By name. A model instance is given by its primary key.")


class FlowxSignal(Keyed):
    name = serializers.CharField(max_length=MAX_NAME)
    payload = AnyJSON(default=None)


class FlowxCancel(Body):
    reason = serializers.CharField(max_length=MAX_REASON, allow_blank=True, default="")


class FlowxRepair(Body):
    revision = serializers.CharField(help_text="The instance's revision when you decided on this repair.")
    reason = serializers.CharField(max_length=MAX_REASON, help_text="Why. It is kept in the journal.")


class FlowxMarkCompensated(FlowxRepair):
    position = serializers.IntegerField(required=False, help_text="One undo's position in `owed`. By default, all.")


class FlowxResolve(FlowxRepair):
    happened = serializers.BooleanField()
    result = AnyJSON(default=None, help_text="What the step returned, if it happened.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["result"] is not None and not attrs["happened"]:
            raise ValidationError({"result": ["What didn't happen has no result."]})
        return attrs
