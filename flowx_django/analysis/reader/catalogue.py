"""The library functions and methods that a body shouldn't call. They are matched by identity, not by name."""

import sys
from collections.abc import Iterator
from typing import Any

from flowx_django.analysis.outline import Danger
from flowx_django.analysis.reader.values import NONE, Arguments

_HTTP = "request get post put patch delete head options"
_FUNCTIONS = {
    Danger.CLOCK: {
        "time": "time time_ns monotonic monotonic_ns perf_counter perf_counter_ns process_time clock_gettime",
        "django.utils.timezone": "now",
        "arrow": "now utcnow",
        "pendulum": "now today tomorrow yesterday",
    },
    Danger.PAUSE: {"time": "sleep"},
    Danger.RANDOMNESS: {
        "uuid": "uuid1 uuid4 uuid6 uuid7",
        "os": "urandom getrandom",
        "secrets": "randbelow token_bytes token_hex token_urlsafe",
        "django.utils.crypto": "get_random_string",
    },
    Danger.QUERY: {
        "django.db.transaction": "atomic commit rollback savepoint",
        "django.db.models": "prefetch_related_objects",
        "django.shortcuts": "get_object_or_404 get_list_or_404",
        "django.contrib.auth": "authenticate",
    },
    Danger.IO: {
        "builtins": "open input",
        "os": "open system popen remove unlink rename replace mkdir makedirs rmdir listdir scandir walk stat chmod",
        "os.path": "exists isfile isdir getsize getmtime",
        "glob": "glob iglob",
        "shutil": "copy copy2 copyfile copytree move rmtree",
        "tempfile": "mkstemp mkdtemp NamedTemporaryFile TemporaryFile TemporaryDirectory",
        "subprocess": "run call check_call check_output getoutput Popen",
        "socket": "socket create_connection getaddrinfo gethostbyname",
        "sqlite3": "connect",
        "smtplib": "SMTP SMTP_SSL",
        "urllib.request": "urlopen urlretrieve",
        "urllib3": "request",
        "requests": _HTTP,
        "httpx": f"{_HTTP} stream",
        "django.core.mail": "send_mail send_mass_mail mail_admins mail_managers",
        "django.core.management": "call_command",
    },
    Danger.THREAD: {
        "_thread": "start_new_thread",
        "os": "fork",
        "threading": "Thread Timer",
        "concurrent.futures.thread": "ThreadPoolExecutor",
        "concurrent.futures.process": "ProcessPoolExecutor",
        "multiprocessing": "Process",
        "multiprocessing.pool": "Pool ThreadPool",
    },
}

# These fall back on the clock or the system's entropy when this argument, by position or name, is left out.
_FALLBACKS = {
    Danger.CLOCK: {
        ("time", "gmtime localtime ctime asctime"): (0, ""),
        ("time", "strftime"): (1, ""),
        ("django.utils.timezone", "localtime localdate"): (0, "value"),
        ("django.utils.timesince", "timesince timeuntil"): (1, "now"),
    },
    Danger.RANDOMNESS: {("random", "Random"): (0, "x"), ("numpy.random", "default_rng"): (0, "seed")},
}

_QUERIES = (
    "get create get_or_create update_or_create bulk_create bulk_update update delete count exists contains first last "
    "earliest latest aggregate in_bulk iterator explain"
)
_CACHE = "get set add delete touch incr decr clear has_key get_many set_many delete_many get_or_set"
_STORAGE = "open save delete exists listdir size"
_PUBLISH = "delay apply_async delay_on_commit apply_async_on_commit send_task"
RANDOM_METHODS = (
    "random uniform randint randrange randbytes getrandbits choice choices sample shuffle triangular gauss "
    "normalvariate lognormvariate expovariate betavariate gammavariate paretovariate weibullvariate vonmisesvariate"
)
_METHODS = {
    Danger.CLOCK: {("datetime", "date"): "now utcnow today"},
    Danger.RANDOMNESS: {("random", "SystemRandom"): RANDOM_METHODS},
    Danger.QUERY: {
        ("django.db.models", "QuerySet"): _QUERIES,
        ("django.db.models.manager", "BaseManager"): _QUERIES,
        ("django.db.models", "Model"): "save delete refresh_from_db validate_unique validate_constraints",
        ("django.db.backends.base.base", "BaseDatabaseWrapper"): "cursor",
        ("django.utils.connection", "ConnectionProxy"): "cursor",
        ("flowx_django.models", "FlowInstance"): "signal cancel result",
    },
    Danger.IO: {
        ("pathlib", "Path"): "open read_text read_bytes write_text write_bytes exists is_file is_dir iterdir glob "
        "rglob stat mkdir rmdir touch unlink rename",
        ("http.client", "HTTPConnection"): "connect request",
        ("urllib3", "PoolManager"): "request urlopen",
        ("requests", "Session"): f"{_HTTP} send",
        ("httpx", "Client"): f"{_HTTP} send stream",
        ("redis", "Redis"): f"{_CACHE} exists expire publish lpush rpush lpop rpop hget hset sadd setex execute",
        ("django.core.cache.backends.base", "BaseCache"): _CACHE,
        ("django.utils.connection", "ConnectionProxy"): _CACHE,
        ("django.core.files.storage", "Storage DefaultStorage"): _STORAGE,
        ("django.core.mail", "EmailMessage"): "send",
        ("celery.app.base", "Celery"): _PUBLISH,
        ("celery.app.task", "Task"): _PUBLISH,
        ("celery.canvas", "Signature"): _PUBLISH,
        ("celery.local", "Proxy"): _PUBLISH,  # what @shared_task returns
    },
    Danger.THREAD: {
        ("concurrent.futures", "Executor"): "submit map",
        ("threading", "Thread"): "start",
        ("multiprocessing.context", "BaseContext"): "Pool",
    },
}

PACKAGES = frozenset(
    {module.partition(".")[0] for table in _FUNCTIONS.values() for module in table}
    | {module.partition(".")[0] for table in _METHODS.values() for module, _ in table}
)


class Catalogue:
    """Covers the modules that are loaded. A body can't reach any other without importing it."""

    def __init__(self) -> None:
        self.refresh()

    def refresh(self) -> None:
        self._functions = {
            id(function): danger
            for danger, table in _FUNCTIONS.items()
            for module, names in table.items()
            for function in _loaded(module, names)
        }
        self._fallbacks = {
            id(function): (danger, argument)
            for danger, table in _FALLBACKS.items()
            for place, argument in table.items()
            for function in _loaded(*place)
        }
        self._methods = {
            (id(cls), method): danger
            for danger, table in _METHODS.items()
            for place, methods in table.items()
            for cls in _loaded(*place)
            for method in methods.split()
        }

    def of_function(self, function: object, arguments: Arguments) -> Danger | None:
        if id(function) in self._fallbacks:
            danger, argument = self._fallbacks[id(function)]
            return danger if arguments.get(*argument) in (None, NONE) else None
        return self._functions.get(id(function))

    def of_method(self, cls: type, name: str) -> Danger | None:
        return next(filter(None, (self._methods.get((id(base), name)) for base in cls.__mro__)), None)


def _loaded(module: str, names: str) -> Iterator[Any]:
    namespace = vars(sys.modules[module]) if sys.modules.get(module) else {}
    return (namespace[name] for name in names.split() if name in namespace)
