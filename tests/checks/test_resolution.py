"""Names are followed to real objects, and only along paths that can run."""

import ast

import pytest

from flowx_django.checks import check_flows


def test_helpers_are_followed_across_modules(project):
    project.write(
        "tools",
        """
        from django.utils.timezone import now as current
        def stamp():
            return inner()
        def inner():
            return current()  # E1007
        def unused():
            return current()
        """,
    )
    project.write("lazy", "import uuid\ndef token():\n    return uuid.uuid4()  # E1008")
    project.assert_marked("""
        from . import tools
        @flow
        def body():
            from .lazy import token
            act(tools.stamp(), token())
    """)


def test_a_finding_in_a_helper_names_the_line_of_the_body(project):
    (message,) = project.messages("""
        import time
        def stamp():
            return time.time()
        @flow
        def body():
            stamp()
    """)
    assert message.obj.endswith("flows.py:14")
    assert "`time.time()` (reached from " in message.msg
    assert "flows.py:17)" in message.msg
    assert "flowx_django.now()" in message.hint


CASES = {
    "the project's own functions with a library's names": """
        def uuid4(): return 4
        class datetime:
            @staticmethod
            def now(): return 0
        def sleep(seconds): ...
        class Mine:
            def run(self, call, compensate_with): ...
        @flow(profile="ephemeral")
        def body():
            uuid4(); datetime.now(); sleep(1); Mine().run(1, compensate_with=2)
    """,
    "closures": """
        import time
        def make(name, source):
            @flow(name)
            def body():
                source()  # E1007
        make("real", time.time)
        make("fixed", lambda: 0)
    """,
    "a factory's flag": """
        def make(waits):
            @flow("made", profile="ephemeral")
            def body():
                if waits:
                    sleep(1)
        make(False)
    """,
    "a default that the caller replaces": """
        from django.utils import timezone
        def first(at=None): return at or timezone.now()
        def second(at=None):
            if at is None:
                at = timezone.now()
        def third(at=None):
            if at is not None:
                return at
            return timezone.now()
        def fourth(clock=timezone.now): return clock()
        @flow
        def body(data):
            first(now()); first(data); second(at=data["at"]); third(now()); fourth(now)
    """,
    "a default that the caller leaves": """
        from django.utils import timezone
        def first(at=None):
            return at or timezone.now()  # E1007
        def second(clock=timezone.now):
            return clock()  # E1007
        @flow
        def body(at=None):
            first(); second()
            at = at or timezone.now()  # E1007
    """,
    "a flag that changes in a loop": """
        import time
        @flow
        def body(data):
            first = True
            for _ in data:
                if not first:
                    time.time()  # E1007
                first = False
    """,
    "dispatch on a constant or a class": """
        import time
        def stamp(kind):
            if kind == "live":
                return time.time()
            match kind:
                case "wall": return time.time()
                case "fixed": return 0
                case _: return time.time()
        def label(thing):
            return thing.name if isinstance(thing, Product) else thing.pk
        @flow
        def body(order: Order):
            stamp("fixed"); label(order)
    """,
    "methods, properties and super()": """
        import random, time
        class Base:
            def price(self):
                return random.random()  # E1008
        class Pricer(Base):
            def __init__(self, clock):
                self.clock = clock
                self.calls = []
            @property
            def moment(self):
                return self.clock()  # E1007
            def price(self):
                self.calls.append(self.moment)
                return super().price()
        @flow
        def body():
            Pricer(time.time).price()
    """,
    "a service that outlives the body": """
        class Meter:
            count = 0
            def add(self):
                self.count += 1  # E1009
            def update(self): ...
        meter = Meter()
        @flow
        def body():
            meter.add(); meter.update()
    """,
    "caches that fill once": """
        TABLE, _client = {}, None
        def square(n):
            if n not in TABLE:
                TABLE[n] = n * n
            return TABLE[n]
        def client():
            global _client
            if _client is None:
                _client = object()
        def cube(n):
            try:
                return TABLE[n]
            except KeyError:
                TABLE[n] = n**3
        def count(n):
            if n in TABLE:
                TABLE[n] = TABLE[n] + 1  # E1009
        @flow
        def body(n):
            square(n); client(); cube(n); count(n)
            if n not in TABLE:
                TABLE[n] = act()  # E1009
    """,
    "a thread's own state": """
        import threading
        current = threading.local()
        @flow
        def body(tenant):
            current.tenant = tenant
    """,
    "decorators": """
        import contextlib, functools, time
        def logged(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                return function(*args, **kwargs)
            return wrapper
        def recorded(function):
            @functools.wraps(function)
            def wrapper():
                return once("recorded", function)
            return wrapper
        @recorded
        def safe(): return time.time()
        @functools.cache
        def cached():
            return time.time()  # E1007
        @contextlib.contextmanager
        def timed():
            yield time.time()  # E1007
        @flow
        @logged
        def body(order: Order):
            with timed():
                safe(); cached()
            order.quantity  # E1011
    """,
    "a custom queryset": """
        from django.db.models import Manager, QuerySet
        class Orders(QuerySet):
            def large(self): return self.filter(quantity__gt=9)
            def newest(self):
                return self.large().last()  # E1011
        orders = Manager.from_queryset(Orders)()
        @flow
        def body():
            orders.large(); orders.all().large().newest()
    """,
    "recursion": """
        import time
        def ping(n): return pong(n)
        def pong(n):
            return ping(n) + time.time()  # E1007
        @flow
        def body(n):
            ping(n); body(n)
    """,
    "lazy objects are left asleep": """
        from django.utils.functional import SimpleLazyObject
        class Touchy:
            def __getattr__(self, name): raise SystemExit(name)
            def __eq__(self, other): raise SystemExit("eq")
            def __bool__(self): raise SystemExit("bool")
        def wake(): raise SystemExit("woken")
        lazy, touchy = SimpleLazyObject(wake), Touchy()
        @flow
        def body():
            for thing in (lazy, touchy):
                if thing and thing == 1: thing.a.b(thing[0]); thing(); act(*thing)
            lazy.a(); lazy(); touchy.a(); touchy(); list(lazy)
    """,
    "a body with no source": """
        exec("import time\\ndef body(): time.time()")
        flow(body)
    """,
}


@pytest.mark.parametrize("case", CASES)
def test_resolution(project, case):
    project.assert_marked(CASES[case])


def test_helpers_that_fan_out_are_read_in_bounded_time(project):
    helpers = "\n".join(f"def h{n}(): " + f"h{n + 1}(); " * 10 for n in range(12))
    project.assert_marked(f"import time\n{helpers}\ndef h12(): time.time()  # E1007\n@flow\ndef body(): h0()")


def test_each_file_is_parsed_once(project, monkeypatch):
    project.load("\n".join(f"@flow\ndef body{n}(): act()" for n in range(20)))
    parsed, parse = [], ast.parse
    monkeypatch.setattr(ast, "parse", lambda source: parsed.append(source) or parse(source))
    assert check_flows() == []
    assert len(parsed) == 1


def test_libraries_are_not_followed_wherever_they_are_installed(project):
    installed = project.folder.parent
    (installed / "vendored-1.0.dist-info").mkdir()
    (installed / "vendored.py").write_text("import time\ndef log(): time.time()")
    project.write("tools", "import time\ndef stamp(): time.time()  # E1007")
    project.assert_marked("""
        import vendored
        from checked import tools
        @flow
        def body(): vendored.log(); tools.stamp()
    """)
