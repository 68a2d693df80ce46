"""`@step`: a function that acts, with what the engine must know to attempt and undo it."""

from collections.abc import Callable, Coroutine, Iterable
from functools import cached_property
from typing import Any, Literal, ParamSpec, Protocol, TypedDict, TypeVar, Unpack, overload

from django.apps import apps

from flowx_django.context import StepContext, frame
from flowx_django.definitions import registry
from flowx_django.definitions.calls import Call, Definition, Undo, check_fillable, check_undo
from flowx_django.definitions.flows import Flow
from flowx_django.definitions.inputs import Duration, as_positive_duration
from flowx_django.definitions.retry import RetryPolicy
from flowx_django.definitions.signatures import Signature
from flowx_django.exceptions import DefinitionError, StepFailed
from flowx_django.states import Effect
from flowx_django.telemetry import logger

P = ParamSpec("P")
R = TypeVar("R")
EffectName = Effect | Literal["database", "read_only", "idempotent", "external"]
ExceptionClasses = type[Exception] | Iterable[type[Exception]]


class Step(Definition[P, R]):
    noun = "step"
    single_attempt = False  # a command's operation: not even RetryLater gets it another

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        effect: EffectName = Effect.EXTERNAL,
        compensate_with: Undo | None = None,
        fails_on: ExceptionClasses = (),
        retry: RetryPolicy | None = None,
        timeout: Duration | None = None,
        reconcile: Callable[..., Any] | None = None,
        compensate_in_doubt: bool = False,
        aliases: str | Iterable[str] = (),
        sensitive: str | Iterable[str] = (),
    ) -> None:
        super().__init__(function, name, aliases, sensitive)
        title = self.signature.title
        if effect not in list(Effect):
            raise DefinitionError(f"effect= of {title} must be one of {', '.join(Effect)}; got {effect!r}.")
        if not isinstance(retry, RetryPolicy | None):
            raise DefinitionError(f"retry= of {title} must be a RetryPolicy, as in RetryPolicy(attempts=5).")
        self.effect = Effect(effect)
        self.retry = retry
        self.timeout = as_positive_duration(timeout, f"timeout= of {title}")
        self.fails_on: tuple[type[Exception], ...] = (StepFailed, *_exception_classes(fails_on, title))
        self.compensate_with = compensate_with
        self.compensate_in_doubt = compensate_in_doubt
        self.reconcile = None
        if compensate_with is not None:
            check_undo(compensate_with, self.signature)
        if reconcile is not None:
            asks = reconcile.function if isinstance(reconcile, Step) else reconcile
            self.reconcile = Signature(asks, f"the reconcile function of {title}")
            check_fillable(self.reconcile, self.signature, frozenset({"failure"}))
        self.unsafe_retry = retry is not None and self.effect is Effect.EXTERNAL

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        caller = frame.get()
        if caller is None or isinstance(caller, StepContext):
            if caller and self.compensate_with and not caller.compensating_for:
                logger.warning(
                    "Step %r calls step %r as a plain function, so its undo is not owed.", caller.name, self.name
                )
            result: R = self.function(*args, **kwargs)
        else:
            result = caller.call(Call(self, self.signature.bind(args, kwargs)))
        return result

    def invoke(self, arguments: dict[str, Any]) -> Any:
        """Where the engine enters the user's function."""
        return self.signature.call(arguments)

    @property
    def unsafe_retry_message(self) -> str:
        return (
            f'Step {self.name!r} has retry=, but its effect is "external", which must not be repeated: a retry could '
            "do it twice. Remove retry=, or pass current_step().idempotency_key to the provider and set "
            'effect="idempotent".'
        )

    @cached_property
    def branch(self) -> "Flow[P, R]":
        """The one-step flow in which `gather` runs this step."""
        flow: Flow[P, R] = Flow(lambda: None, name=registry.BRANCH_PREFIX + self.name, sensitive=self.sensitive)
        flow.signature = self.signature
        flow.only_step = self
        return flow


def _exception_classes(given: ExceptionClasses, title: str) -> tuple[type[Exception], ...]:
    classes = tuple(given) if isinstance(given, Iterable) else (given,)
    if not all(isinstance(cls, type) and issubclass(cls, Exception) for cls in classes):
        raise DefinitionError(f"fails_on= of {title} must be an exception class, or several; got {given!r}.")
    return classes


class StepOptions(TypedDict, total=False):
    name: str
    effect: EffectName
    compensate_with: Undo | None
    fails_on: ExceptionClasses
    retry: RetryPolicy | None
    timeout: Duration | None
    reconcile: Callable[..., Any] | None
    compensate_in_doubt: bool
    aliases: str | Iterable[str]
    sensitive: str | Iterable[str]


class StepDecorator(Protocol):
    @overload
    def __call__(self, function: Callable[P, Coroutine[Any, Any, R]], /) -> Step[P, R]: ...
    @overload
    def __call__(self, function: Callable[P, R], /) -> Step[P, R]: ...


@overload
def step(function: Callable[P, Coroutine[Any, Any, R]], /, **options: Unpack[StepOptions]) -> Step[P, R]: ...
@overload
def step(function: Callable[P, R], /, **options: Unpack[StepOptions]) -> Step[P, R]: ...
@overload
def step(**options: Unpack[StepOptions]) -> StepDecorator: ...
def step(function: Callable[..., Any] | None = None, /, **options: Unpack[StepOptions]) -> Any:
    """Declare a step. In a flow's body a call of it is journaled; anywhere else it is a plain call."""

    def define(function: Callable[..., Any]) -> Step[..., Any]:
        defined: Step[..., Any] = Step(function, **options)
        # While the apps load, the system checks report this along with everything else that is wrong.
        if defined.unsafe_retry and apps.ready:
            raise DefinitionError(f"{defined.location}: (flowx.E1014) {defined.unsafe_retry_message}")
        registry.add_step(defined)
        return defined

    return define if function is None else define(function)
