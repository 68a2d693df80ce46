"""System checks on commands and their operations."""

import ast
import inspect
import typing
from collections.abc import Iterable, Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured

from flowx_django.codec.classes import class_path, descendants
from flowx_django.commands.declarations import (
    CancellationToken,
    Command,
    CommandOperation,
    CommandOperationFailure,
    Write,
)
from flowx_django.commands.returns import returned_values
from flowx_django.commands.services import factory_path, missing_service
from flowx_django.commands.shapes import BARE_LIST, Problem, injected, method, operation_problems


@checks.register("flowx")
def check_commands(**kwargs: Any) -> list[checks.CheckMessage]:
    _import_commands()
    return messages_for([*descendants(CommandOperation), *descendants(Command)])


def messages_for(classes: Iterable[type]) -> list[checks.CheckMessage]:
    messages: list[checks.CheckMessage] = []
    for cls in {class_path(cls): cls for cls in classes}.values():
        for problem in _problems(cls):
            level = checks.Error if problem.code.startswith("E") else checks.Warning
            messages.append(level(problem.message, obj=_location(cls), id=f"flowx.{problem.code}"))
    return messages


def _import_commands() -> None:
    """Commands are found through the URLconf, and in each app's commands.py that uses flowx."""
    if urlconf := getattr(settings, "ROOT_URLCONF", None):
        import_module(urlconf)
    for app in apps.get_app_configs():
        spec = find_spec(f"{app.name}.commands") if hasattr(app.module, "__path__") else None
        if spec and spec.origin and b"flowx_django" in Path(spec.origin).read_bytes():
            import_module(spec.name)


def _problems(cls: type) -> Iterator[Problem]:
    if issubclass(cls, Command):
        if _returns_bare_list(cls):
            yield Problem("E2017", f"{cls.__qualname__}.handle() {BARE_LIST}")
    elif issubclass(cls, CommandOperation) and (hasattr(cls, "execute") or not cls.__subclasses__()):
        yield from list(operation_problems(cls)) or _missing_services(cls)


def _missing_services(cls: type) -> Iterator[Problem]:
    for signature in filter(None, (method(cls, "execute"), method(cls, "compensate"))):
        for annotation in injected(signature).values():
            try:
                known = annotation in (CancellationToken, CommandOperationFailure) or factory_path(annotation)
            except (ImportError, ImproperlyConfigured):
                return  # the set-up checks report the setting itself
            if not known:
                yield Problem("W2019", missing_service(annotation, signature.title))


def _returns_bare_list(cls: type) -> bool:
    handle = method(cls, "handle")
    if handle is None:
        return False
    if _annotates_bare_list(handle.annotations["return"], inside=False):
        return True
    names = getattr(inspect.unwrap(handle.function), "__globals__", {})
    return any(_is_bare_list(value, names) for value in returned_values(handle.function) or ())


def _annotates_bare_list(annotation: Any, inside: bool) -> bool:
    origin = typing.get_origin(annotation)
    if origin is None:
        return inside and _is_server_class(annotation)
    collection = origin is not tuple and isinstance(origin, type) and issubclass(origin, Iterable)
    return any(_annotates_bare_list(member, inside or collection) for member in typing.get_args(annotation))


def _is_bare_list(value: ast.expr, names: dict[str, Any]) -> bool:
    match value:
        case ast.List(elts=members) | ast.Set(elts=members):
            pass
        case ast.ListComp(elt=member) | ast.SetComp(elt=member) | ast.GeneratorExp(elt=member):
            members = [member]
        case _:
            return False
    return any(isinstance(member, ast.Call) and _is_server_class(_resolve(member.func, names)) for member in members)


def _resolve(node: ast.expr, names: dict[str, Any]) -> Any:
    if isinstance(node, ast.Attribute):
        return inspect.getattr_static(_resolve(node.value, names), node.attr, None)
    return names.get(node.id) if isinstance(node, ast.Name) else None


def _is_server_class(found: Any) -> bool:
    return isinstance(found, type) and issubclass(found, CommandOperation | Write)


def _location(cls: type) -> str:
    try:
        return f"{inspect.getsourcefile(cls)}:{inspect.getsourcelines(cls)[1]}"
    except (OSError, TypeError):
        return class_path(cls)
