"""Model instances travel as references: a body holds the reference, and a step gets the row fresh."""

from typing import Any, Self

from django.apps import apps
from django.db import router
from django.db.models import Model

from flowx_django.context import StepContext, frame
from flowx_django.exceptions import RowNotLoaded, UnstorableValue


class RowReference:
    """Stands in for a model instance. Inside a step, as in a `once` that closes over it, it is the fresh row."""

    __slots__ = ("_flowx_alias", "_flowx_model", "pk")
    _flowx_alias: str | None
    _flowx_model: type[Model]
    pk: Any

    def __init__(self, model: type[Model], pk: object, alias: str | None = None) -> None:
        object.__setattr__(self, "_flowx_model", model)
        object.__setattr__(self, "_flowx_alias", alias)
        object.__setattr__(self, "pk", pk)

    @property  # type: ignore[misc]
    def __class__(self) -> type[Model]:  # type: ignore[override]
        return self._flowx_model

    def __getattr__(self, name: str) -> Any:
        return getattr(self._flowx_row(name), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._flowx_row(name), name, value)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Model):
            return NotImplemented
        return bool(
            other.__class__._meta.concrete_model is self._flowx_model._meta.concrete_model and other.pk == self.pk
        )

    def __hash__(self) -> int:
        return hash(self.pk)

    def __repr__(self) -> str:
        return f"<{self._flowx_model.__name__} {self.pk}>"

    def __str__(self) -> str:
        return str(self._flowx_row("__str__")) if isinstance(frame.get(), StepContext) else repr(self)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _flowx_row(self, attribute: str) -> Model:
        step = frame.get()
        if not isinstance(step, StepContext):
            raise RowNotLoaded(
                f"A flow's body can read only the pk of {self!r}, not {attribute!r}: the row may differ on a replay. "
                f'Read it in a step, or with once("{attribute}", lambda: row.{attribute}).'
            )
        if step.rows is None:
            step.rows = {}
        identity = (self._flowx_model, self.pk, self._flowx_alias)
        if identity not in step.rows:
            step.rows[identity] = fetch(*identity)
        row: Model = step.rows[identity]
        return row


def fetch(model: type[Model], pk: object, alias: str | None = None) -> Model:
    # The write database, because a replica may not have seen what the previous step wrote.
    try:
        return model._base_manager.using(alias or router.db_for_write(model)).get(pk=pk)
    except model.DoesNotExist:  # type: ignore[attr-defined]
        raise model.DoesNotExist(f"{model._meta.label} {pk} does not exist.") from None  # type: ignore[attr-defined]


def to_parts(row: Any) -> list[Any]:
    """A row or a reference as `[label, pk]`, with the database alias if it isn't the model's usual one."""
    model = row.__class__
    if type(row) is RowReference:
        pk, alias = row.pk, row._flowx_alias
    elif row.pk is None or row._state.adding:
        raise UnstorableValue(f"a {model.__name__} that isn't saved has nothing to refer to; save it first")
    else:
        pk, alias = model._meta.pk.to_python(row.pk), router.db_for_write(model, instance=row)
        if alias == router.db_for_write(model):
            alias = None
    return [model._meta.label, pk, alias] if alias else [model._meta.label, pk]


def from_parts(parts: list[Any], load: bool) -> Any:
    model = apps.get_model(parts[0])
    return fetch(model, *parts[1:]) if load else RowReference(model, *parts[1:])
