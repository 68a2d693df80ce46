"""Values as a person types them: JSON, or bare text."""

import dataclasses
from decimal import Decimal
from inspect import get_annotations
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from flowx_django.codec.inputs import from_json
from flowx_django.codec.values import describe
from flowx_django.exceptions import InvalidArguments
from flowx_django.repair import Question

_PLAIN = msgspec.json.Decoder()
_EXACT = msgspec.json.Decoder(float_hook=Decimal)  # 40.10 keeps its digits


def parse_result(question: Question, text: str) -> Any:
    """The result for `Happened`. Raises `InvalidArguments`."""
    if question.takes_result:
        return parse_value(text, question.annotation, f"result of step {question.name!r}")
    if text.strip() not in ("", "null"):
        raise InvalidArguments(_("%(name)r takes no result here. Leave it empty.") % {"name": question.name})
    return None


def shape(annotation: Any) -> str:
    """A type as someone who has to type its value needs it: `Receipt {"id": str, "amount": Decimal}`."""
    is_record = dataclasses.is_dataclass(annotation) or hasattr(annotation, "__struct_fields__")
    if not (is_record and isinstance(annotation, type)):
        return describe(annotation)
    hints = {name: hint for base in reversed(annotation.__mro__[:-1]) for name, hint in get_annotations(base).items()}
    fields = ", ".join(f'"{name}": {describe(hint)}' for name, hint in hints.items() if not name.startswith("_"))
    return f"{describe(annotation)} {{{fields}}}"


def parse_value(text: str, annotation: Any, what: str) -> Any:
    """JSON if that fits the annotation, or else the text itself: `ch_1` and `"ch_1"` are one `str`. Empty is None."""
    text = text.strip()
    try:
        data = (_EXACT if annotation in (Decimal, Decimal | None) else _PLAIN).decode(text or "null")
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        if text[0] in "{[\"'“":
            raise InvalidArguments(
                _("The %(what)s looks like JSON but isn't (%(error)s). JSON puts text in double quotes.")
                % {"what": what, "error": error}
            ) from None
        return from_json(text, annotation, what)
    try:
        return from_json(data, annotation, what)
    except InvalidArguments:
        if type(data) not in (int, float, bool):
            raise
        return from_json(text, annotation, what)  # it only looked like JSON
