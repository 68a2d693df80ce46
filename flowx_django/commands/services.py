"""Services by annotation, from `FLOWX["SERVICES"]`, so that a recovery in another process finds them too."""

from typing import Any

from django.utils.module_loading import import_string

from flowx_django.codec.values import describe
from flowx_django.conf import config
from flowx_django.exceptions import DefinitionError


def factory_path(annotation: Any) -> str | None:
    return next((factory for path, factory in config().services.items() if import_string(path) is annotation), None)


def missing_service(annotation: Any, title: str) -> str:
    path = f"{getattr(annotation, '__module__', '')}.{describe(annotation)}"
    return (
        f"{title} needs a {describe(annotation)}, which is not a service. "
        f'Add it: FLOWX["SERVICES"] = {{"{path}": "path.to.factory"}}.'
    )


class Services:
    """One of each for a run of a command."""

    def __init__(self) -> None:
        self._made: dict[Any, Any] = {}

    def get(self, annotation: Any, title: str) -> Any:
        if annotation not in self._made:
            path = factory_path(annotation)
            if path is None:
                raise DefinitionError(missing_service(annotation, title))
            self._made[annotation] = import_string(path)()
        return self._made[annotation]
