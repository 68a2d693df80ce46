"""A call of a flow from outside Python, as the API and the command line receive it."""

from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any, get_args

from flowx_django.codec.inputs import from_json
from flowx_django.definitions.calls import Call
from flowx_django.definitions.flows import ConfiguredFlow
from flowx_django.definitions.signatures import Signature
from flowx_django.exceptions import InvalidArguments


class WrongArguments(InvalidArguments):
    """Every argument that doesn't fit, by name."""

    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__("\n".join(problems.values()))
        self.problems = problems


def build_call(
    configured: ConfiguredFlow[..., Any], given: Mapping[str, Any], build: Callable[[Any, Any, str], Any] = from_json
) -> Call[Any]:
    """`build` makes each value from what was given, its annotation, and how an error should name it."""
    signature = configured.flow.signature
    arguments: dict[str, Any] = {}
    problems = {
        name: f"The {signature.descriptions[name]} is missing." for name in sorted(signature.required - given.keys())
    }
    for name, data in given.items():
        what = f"argument {name!r} of {signature.title}"
        try:
            if name in signature.parameters and name != signature.rest:
                arguments[name] = build(data, _annotation(signature, name), what)
            elif signature.rest:
                arguments.setdefault(signature.rest, {})[name] = build(
                    data, _annotation(signature, signature.rest), what
                )
            else:
                problems[name] = f"There is no {what}, which takes {', '.join(signature.parameters) or 'none'}."
        except InvalidArguments as error:
            problems[name] = str(error)
    if problems:
        raise WrongArguments(problems)
    in_order = {name: arguments[name] for name in signature.parameters if name in arguments}
    return Call(configured.flow, in_order, configured.chosen)


def _annotation(signature: Signature, name: str) -> Any:
    """For `*args` that of the whole tuple, and for `**kwargs` that of one value."""
    annotation, kind = signature.annotations[name], signature.parameters[name].kind
    if annotation is Any:
        return tuple[Any, ...] if kind is Parameter.VAR_POSITIONAL else Any
    return get_args(annotation)[1] if kind is Parameter.VAR_KEYWORD else annotation
