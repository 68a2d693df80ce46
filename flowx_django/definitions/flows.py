"""`@flow`: a function that decides, and the ways to start it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypedDict, TypeVar, Unpack, overload
from uuid import UUID

from asgiref.sync import sync_to_async
from django.db.models import Model

from flowx_django.context import active_body
from flowx_django.definitions import registry
from flowx_django.definitions.calls import NO_OPTIONS, Call, Definition, Options, Undo, check_undo
from flowx_django.definitions.inputs import Duration, as_moment, as_name, as_names, as_positive_duration
from flowx_django.definitions.signatures import UNDO_EXTRAS
from flowx_django.definitions.triggers import Tracks, Window
from flowx_django.exceptions import DefinitionError, UsageError
from flowx_django.states import Profile

if TYPE_CHECKING:
    from flowx_django.definitions.steps import Step
    from flowx_django.models import FlowInstance, FlowInstanceQuerySet

P = ParamSpec("P")
R = TypeVar("R")


class Startable(Generic[P, R]):
    """A flow, with or without options."""

    def _configured(self) -> "tuple[Flow[P, R], Options]":
        raise NotImplementedError

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any], optional: frozenset[str] = frozenset()) -> Call[R]:
        named, options = self._configured()
        # A body binds by the version that it names, so that its replay outlives a newer one.
        flow = named if active_body() else named.latest()
        return Call(flow, flow.signature.bind(args, kwargs, optional), options)

    def options(
        self,
        *,
        key: str | int | UUID | None = None,
        queue: str | None = None,
        lock: str | None = None,
        delay: Duration | datetime | None = None,
    ) -> "ConfiguredFlow[P, R]":
        """`key`: at most one instance per flow name and key. `lock`: instances that share it run one at a time."""
        flow, earlier = self._configured()
        options = Options(
            key=earlier.key if key is None else as_name(key, "A key"),
            queue=earlier.queue if queue is None else as_name(queue, "A queue"),
            lock=earlier.lock if lock is None else as_name(lock, "A lock"),
            delay=earlier.delay if delay is None else as_moment(delay, "delay="),
        )
        return ConfiguredFlow(flow, options)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """In a flow's body: run this flow as a child, and wait for it."""
        body, call = active_body(), self._call(args, kwargs)
        if body is None:
            name = call.target.function.__name__
            raise UsageError(
                f"Only another flow's body can call a flow. Use {name}.run(...) to run it here and now, "
                f"or {name}.start(...) to have a worker run it."
            )
        result: R = body.call(call)
        return result

    def start(self, *args: P.args, **kwargs: P.kwargs) -> "FlowInstance[R]":
        """Have a worker run it. The instance is created in the caller's transaction."""
        from flowx_django import client

        return client.start(self._call(args, kwargs))

    def run(self, *args: P.args, **kwargs: P.kwargs) -> "FlowInstance[R]":
        """Run it here and now, until it ends or has to wait."""
        from flowx_django import client

        return client.run(self._call(args, kwargs))

    async def astart(self, *args: P.args, **kwargs: P.kwargs) -> "FlowInstance[R]":
        return await sync_to_async(self.start)(*args, **kwargs)

    async def arun(self, *args: P.args, **kwargs: P.kwargs) -> "FlowInstance[R]":
        return await sync_to_async(self.run)(*args, **kwargs)


class Flow(Definition[P, R], Startable[P, R]):
    noun = "flow"
    only_step: "Step[..., Any] | None" = None  # in place of a body, for a branch of a gather
    driver: "Callable[[Any], Any] | None" = None  # in place of a body, for a command

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        version: int = 1,
        profile: Profile | str = Profile.DURABLE,
        owner: str = "",
        queue: str | None = None,
        deadline: Duration | None = None,
        signals: str | Iterable[str] | None = None,
        compensate_with: Undo | None = None,
        tracks: Tracks | None = None,
        trigger: Window | None = None,
        api: bool = False,
        aliases: str | Iterable[str] = (),
        sensitive: str | Iterable[str] = (),
        suppress: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(function, name, aliases, sensitive)
        title = self.signature.title
        if self.signature.is_async:
            raise DefinitionError(f"The body of {title} must be a plain def. Its steps may be async def.")
        if type(version) is not int or not 0 <= version < 2**31:
            raise DefinitionError(f"version= of {title} must be a whole number, not {version!r}.")
        if profile not in list(Profile):
            raise DefinitionError(f"profile= of {title} must be one of {', '.join(Profile)}; got {profile!r}.")
        if tracks is not None and not (isinstance(tracks, Tracks) and self.signature.parameters):
            raise DefinitionError(f"tracks= of {title} must be a Tracks(...), with the row as the first parameter.")
        if compensate_with is not None:
            check_undo(compensate_with, self.signature)
        self.version = version
        self.profile = Profile(profile)
        self.owner = owner and as_name(owner, "An owner")
        self.queue = queue and as_name(queue, "A queue")
        self.deadline = as_positive_duration(deadline, f"deadline= of {title}")
        self.signals = None if signals is None else as_names(signals, "A signal's name")
        self.compensate_with = compensate_with
        self.tracks = tracks
        self.trigger = trigger
        self.api = api
        self.suppress = {} if suppress is None else suppress

    def get(self, key: str | int | UUID) -> "FlowInstance[R]":
        """The instance with this key, or `FlowInstance.DoesNotExist`."""
        from flowx_django import client

        return client.get(self, as_name(key, "A key"))

    def latest(self) -> "Flow[..., Any]":
        """The highest version under this name, which is the one that a start takes."""
        versions = registry.flows.get(self.name)
        highest = versions[max(versions)] if versions else self
        return highest if highest.version > self.version else self

    def _configured(self) -> "tuple[Flow[P, R], Options]":
        return self, NO_OPTIONS


@dataclass(slots=True)
class ConfiguredFlow(Startable[P, R]):
    flow: Flow[P, R]
    chosen: Options

    def bind(self, *args: P.args, **kwargs: P.kwargs) -> Call[R]:
        return self._call(args, kwargs, UNDO_EXTRAS)

    def _configured(self) -> tuple[Flow[P, R], Options]:
        return self.flow, self.chosen


class FlowOptions(TypedDict, total=False):
    name: str
    version: int
    profile: Profile | str
    owner: str
    queue: str | None
    deadline: Duration | None
    signals: str | Iterable[str] | None
    compensate_with: Undo | None
    tracks: Tracks | None
    trigger: Window | None
    api: bool
    aliases: str | Iterable[str]
    sensitive: str | Iterable[str]
    suppress: Mapping[str, str] | None


@overload
def flow(function: Callable[P, R], /, **options: Unpack[FlowOptions]) -> Flow[P, R]: ...
@overload
def flow(flow_name: str = ..., /, **options: Unpack[FlowOptions]) -> Callable[[Callable[P, R]], Flow[P, R]]: ...
def flow(name_or_function: Any = None, /, **options: Unpack[FlowOptions]) -> Any:
    """Declare a flow. Its name, by default the function's, is what instances are stored under."""

    def define(function: Callable[..., Any]) -> Flow[..., Any]:
        defined: Flow[..., Any] = Flow(function, **options)
        registry.add_flow(defined)
        return defined

    if callable(name_or_function):
        return define(name_or_function)
    if name_or_function is not None:
        options["name"] = as_name(name_or_function, "A flow's name")
    return define


def flows_for(row: Model) -> "FlowInstanceQuerySet":
    """The instances that track this row, newest first."""
    from flowx_django import client

    return client.flows_for(row)
