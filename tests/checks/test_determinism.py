import textwrap

import pytest

from example_project.shop.models import Order
from flowx_django.codec.references import RowReference

MODULE = """
import collections, copy, dataclasses, datetime as dt, functools, itertools, json, logging, os, pathlib, random
import secrets, subprocess, threading, time, urllib.request, uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta
from decimal import Decimal
from random import choice as pick
from celery import shared_task
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.cache import cache, caches
from django.core.mail import EmailMessage, send_mail
from django.db import connection, connections, transaction
from django.shortcuts import get_object_or_404
from django.utils import timezone

logger = logging.getLogger(__name__)
SEEN, TOTALS, RATES, LIMIT = [], {}, {"eu": [1]}, 3
TICKETS = itertools.count()
DICE = random.Random(1)
OPEN = Order.objects.filter(quantity=1)
clock = timezone.now

@shared_task
def checked_task(): ...
@step
def fetch() -> Order: ...
@flow
def child(): ...

@dataclasses.dataclass
class Line:
    order: Order
    quantity: int

@dataclasses.dataclass
class Receipt:
    id: uuid.UUID = dataclasses.field(default_factory=uuid.uuid4)

@flow
def body(order: Order, line: Line, rows: list[Order], data, maybe: Order | None = None):
"""

FAULTS = {
    "E1007": [
        "time.time()", "datetime.now()", "dt.datetime.utcnow()", "date.today()", "timezone.now()", "clock()",
        "timezone.localdate()", "time.strftime('%Y')", "time.sleep(1)", "read = datetime.now; read()",
        "from time import monotonic as tick; tick()", "act(f'{time.time()}')", "functools.partial(time.time)()",
        "getattr(time, 'time')()", "once('a', functools.partial(str, time.time()))",
    ],
    "E1008": [
        "random.random()", "pick([1, 2])", "uuid.uuid4()", "secrets.token_hex()", "secrets.choice('ab')",
        "os.urandom(4)", "random.Random()", "DICE.random()", "random.SystemRandom().random()", "Receipt()",
        "sorted(data, key=lambda item: random.random())", "[uuid.uuid4() for _ in data]",
    ],
    "E1009": [
        "SEEN.append(1)", "TOTALS['a'] = 1", "del TOTALS['a']", "RATES['eu'].append(2)", "Line.count = 1",
        "global LIMIT; LIMIT += 1", "alias = SEEN; alias += [1]", "next(TICKETS)", "os.environ['A'] = 'b'",
        "add = SEEN.append; add(1)", "setattr(Line, 'a', 1)", "TOTALS['a'] += 1",
    ],
    "E1011": [
        "Order.objects.get(pk=1)", "Order.objects.filter(pk=1).exclude(pk=2).first()", "list(Order.objects.all())",
        "[row for row in OPEN]", "len(OPEN.values_list('pk'))", "OPEN[0]", "if OPEN.all(): act()", "1 in OPEN",
        "Order(quantity=1).save()", "order.save()", "order.quantity", "fetch().reference", "line.order.quantity",
        "[row.quantity for row in rows]", "maybe and maybe.quantity",
        "once('a', lambda: Order.objects.filter(pk=1).get()).quantity", "get_object_or_404(Order, pk=1)",
        "get_user_model().objects.count()", "connection.cursor()", "connections['default'].cursor()",
        "with transaction.atomic(): act()", "open('a')", "(pathlib.Path('a') / 'b').read_text()",
        "subprocess.run(['ls'])", "urllib.request.urlopen(data)", "send_mail('a', 'b', 'c', [])",
        "EmailMessage().send()", "cache.get('a')", "caches['default'].set('a', 1)", "checked_task.delay()",
        "checked_task.s().apply_async()", "child.start()", "child.options(key='a').run()", "flows_for(order).count()",
    ],
    "E1051": ["threading.Thread(target=act).start()", "with ThreadPoolExecutor() as pool: pool.submit(act)"],
}  # fmt: skip

VALID = [
    "now() + timedelta(days=1); new_id(); sleep(1)",
    "datetime(2020, 1, 1).time(); date.fromisoformat(data); time.strftime('%Y', data); time.gmtime(0)",
    "timezone.localdate(now()); timezone.localtime(value=data)",
    "uuid.uuid5(uuid.NAMESPACE_DNS, 'a'); random.Random(7).random(); Receipt(new_id()); Receipt(id=data)",
    "once('a', time.time); once('b', lambda: Order.objects.count() + random.random() + order.quantity)",
    "def read():\n    return order.quantity, time.time()\nonce('a', read)",
    "def never_called():\n    return time.time()",
    "time = data; time.time(); random = data; random.random()",
    "open = data; open('a')",
    "data.now(); data.objects.get(); data.save(); data.delay(); data.append(1); data['a'] = 1",
    "for uuid in data: uuid.uuid4()",
    "[clock() for clock in data]",
    "try: act()\nexcept Declined as clock: clock()",
    "match data:\n    case {'a': clock}: clock()",
    "SEEN = []; SEEN.append(1)",
    "mine = list(SEEN); mine.append(1); other = dict(TOTALS); other['a'] = 1; RATES.copy().clear()",
    "mine = SEEN[:]; mine.append(1); both = SEEN + [1]; both.append(2); copy.deepcopy(RATES)['eu'].append(1)",
    "mine = {**TOTALS}; mine.update(a=1); [*SEEN].pop()",
    "limit = LIMIT; limit += 1; RATES.get('eu'); len(SEEN)",
    "total = 0\ndef add():\n    nonlocal total\n    total += 1\nadd()",
    "mine = SEEN\nif data:\n    mine = []\n    mine.append(1)",
    "line.quantity; line.quantity = 2; order.pk; act(order, line.order); [row.pk for row in rows]; str(order)",
    "once('a', lambda: Order.objects.get()).pk; once('b', lambda: Order.objects.values().get()).keys()",
    "order = once('a', dict); order.get('a')",
    "Order(quantity=1).quantity; Order.DoesNotExist; Order._meta.label",
    "pending = Order.objects.filter(pk=1).order_by('pk')[:5]; once('a', lambda: list(pending))",
    "list(Order.objects.none())",
    "value = order if data else Decimal(1)\nif not data: value.quantize(1)",
    "logger.info('a'); logging.getLogger('a').warning('b'); print('c'); json.dumps(data); settings.DEBUG",
    "pathlib.Path('a').name; os.path.join('a', 'b'); os.environ.get('A'); EmailMessage(); checked_task.s()",
    "next(iter(SEEN), None); next(itertools.count()); collections.Counter().update('a')",
    "child(); child.options(queue='a')(); gather(child.bind())",
    "import does_not_exist; does_not_exist.time()",
]


def flow_with(lines):
    return MODULE + textwrap.indent(lines, "    ")


@pytest.mark.parametrize(("code", "line"), [(code, line) for code, lines in FAULTS.items() for line in lines])
def test_a_fault_is_reported_on_its_line(project, code, line):
    project.assert_marked(flow_with(f"{line}  # {code}"))


@pytest.mark.parametrize("lines", VALID)
def test_valid_code_is_silent(project, lines):
    project.assert_marked(flow_with(lines))


def test_an_ephemeral_flow_gets_warnings_and_only_for_what_applies(project):
    project.assert_marked("""
        import random, threading, time
        SEEN = []
        @flow(profile="ephemeral")
        def body(order: Order):
            time.time()  # W1007
            random.random()  # W1008
            SEEN.append(1)  # W1009
            order.save()  # W1011
            threading.Thread()  # W1051
            time.sleep(order.quantity)
    """)


def test_an_ephemeral_flow_under_a_journaled_one_gets_errors(project):
    project.assert_marked("""
        import time
        @flow(profile="ephemeral")
        def grandchild():
            time.time()  # E1007
        @flow(profile="ephemeral")
        def child():
            gather(grandchild.bind())
        @flow
        def parent():
            child()
    """)


def test_a_step_may_do_anything(project):
    project.assert_marked("""
        import time
        @step
        def work(order: Order):
            order.save()
            return time.time()
        @flow
        def body(order: Order):
            work(order)
    """)


@pytest.mark.parametrize("attribute", ["pk", "id", "quantity"])
def test_a_row_is_reported_exactly_where_the_engine_refuses_it(project, attribute):
    refused = not hasattr(RowReference(Order, 1), attribute)
    project.assert_marked(f"@flow\ndef body(order: Order): order.{attribute}  # {'E1011' * refused}")
