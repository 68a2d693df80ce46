"""A generated tree as real steps and flows. A node is known by its path, such as "r.0.2"."""

from contextlib import suppress
from datetime import timedelta

from flowx_django import Cancelled, RetryPolicy, begin_saga, current_step, flow, gather, now, sleep, step, wait_for
from tests.properties.cases import Act, Child, Do, Gather, Saga, Try

ROOT = "r"


def subject_of(step_name):
    """The path that a step or an undo is about, and whether it is an undo."""
    role, _, path = step_name.partition(" ")
    return path, role != "do"


class Program:
    def __init__(self, case, call, ask, observe):
        """`call` and `ask` reach the providers. `observe` is told everything that a body sees."""
        self._call, self._ask, self._observe = call, ask, observe
        self.nodes = {}
        self._definitions = {}
        body = (*case.body, Do("raise")) if case.fails_at_end else case.body
        self._define(ROOT, Child(body, case.has_deadline))
        self.root = self._definitions[ROOT]

    def _define(self, path, node):
        self.nodes[path] = node
        for inner in _inside(path, node):
            self._define(*inner)
        if isinstance(node, Act):
            undo = node.undo and self._undo(path, node)
            self._definitions[path] = self._step(
                path, node, False, node.effect, compensate_with=undo, compensate_in_doubt=node.compensate_in_doubt
            )
        elif isinstance(node, Saga):
            self._definitions[path] = self._undo(path, Act(undo="external"))
        elif isinstance(node, Child):

            def body():
                self._run_all(path)
                self._observe(f"{path} returned", True)

            defined = flow(body, name=f"flow {path}", deadline=timedelta(days=1) if node.has_deadline else None)
            self._definitions[path] = defined.options(lock=f"depth {path.count('.')}" if node.locks else None)

    def _step(self, path, act, undo, effect, **options):
        def perform(result):
            script = act.undo_script if undo else act.script
            return self._call(path, undo, current_step().idempotency_key, effect, script, result)

        def reconcile():
            if act.reconcile == "raises":
                raise ConnectionError
            return self._ask(path, undo, current_step().idempotency_key)

        return step(
            perform if undo else lambda: perform(None),
            name=f"{'undo' if undo else 'do'} {path}",
            effect=effect,
            retry=RetryPolicy(2, delay=0) if act.retries and effect != "external" else None,
            reconcile=reconcile if act.reconcile else None,
            **options,
        )

    def _undo(self, path, act):
        undo = self._step(path, act, True, "idempotent" if act.undo == "flow" else act.undo)
        if act.undo != "flow":
            return undo

        def body(result):
            sleep(600)
            undo(result)

        return flow(body, name=f"undo_flow {path}")

    def _run_all(self, path):
        for inner, node in _inside(path, self.nodes[path]):
            try:
                self._observe(inner, ("ok", self._run(inner, node)))
            except (Exception, Cancelled) as error:
                self._observe(inner, _seen(error))
                raise

    def _run(self, path, node):
        match node:
            case Act() | Child():
                return self._definitions[path]()
            case Saga():
                with begin_saga() as saga:
                    if node.on_unwind:
                        saga.on_unwind(self._definitions[path].bind(None))
                        self._observe(f"{path} owed", True)
                    self._run_all(path)
                    if node.completes:
                        saga.complete()
                        self._observe(f"{path} completed", True)
            case Try():
                with suppress(Exception, *[Cancelled] * node.catches_cancel):
                    self._run_all(path)
            case Gather():
                paths = [inner for inner, _ in _inside(path, node)]
                calls = [self._definitions[inner].bind() for inner in paths]
                results = gather(*calls, limit=node.limit, return_exceptions=node.return_exceptions)
                for inner, result in zip(paths, results, strict=True):
                    self._observe(inner, _seen(result) if isinstance(result, BaseException) else ("ok", result))
            case Do("raise"):
                raise ValueError(path)
            case Do("sleep"):
                sleep(timedelta(hours=20))
            case Do("now"):
                return now()
            case Do(wait):
                return wait_for("go", timeout=600 if wait == "wait_briefly" else None).payload
        return None


def _inside(path, node):
    return [(f"{path}.{index}", inner) for index, inner in enumerate(getattr(node, "body", ()))]


def _seen(error):
    return "raised", type(error), str(error)
