"""One run: sagas from this thread and faults from another, then a wait for quiet, then the audit."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

from django.conf import settings
from django.core.management import call_command
from django.db import InterfaceError, OperationalError, connection

from flowx_django.conf import config
from flowx_django.models import FlowInstance
from tests.chaos import faults, sabotage, scenarios
from tests.chaos.audit import Finding, audit, unfinished
from tests.chaos.books import Books
from tests.chaos.customers import Customers, stock_the_shop
from tests.chaos.on_call import Operator
from tests.chaos.report import compile_report, explain
from tests.chaos.traps import Traps
from tests.chaos.workers import Workers

TICK_SECONDS = 0.1
STALL_SECONDS = 60  # with no instance ending, after which the audit takes things as they are
PROGRESS_SECONDS = 10
ENGINE_FAILED = "the engine failed"


def run(options, cluster, database, broker):
    """Returns the report, and the lines that explain its findings."""
    call_command("migrate", verbosity=0)
    sabotage.apply_to_database()
    stock_the_shop()
    lease_seconds, books = config().lease_seconds, Books()
    sagas = scenarios.plan(options.sagas, options.seed)
    workers = Workers(cluster, lease_seconds)
    customers = Customers(sagas, books)
    operator = Operator(customers.by_instance, books, workers, options.hasty_operator)
    injector = faults.Injector(workers, database, broker, Traps(settings.DATA_DIR), lease_seconds, options.seed)

    began = time.monotonic()
    with ThreadPoolExecutor(1) as thread:
        injecting = thread.submit(
            injector.inject_all, faults.plan(options.faults, options.seed, options.only), customers
        )
        try:
            _trade_until_quiet(options, customers, operator, injector, injecting)
        finally:
            injector.stopped = True
    injecting.result()
    seconds = time.monotonic() - began

    workers.kill_all()  # After a stall they may still be working, and the audit needs everything to stand still.
    connection.close()
    findings = audit(sagas[: customers.started], books)
    if customers.started < len(sagas):
        findings.append(Finding("stalled", f"only {customers.started:,} sagas could be started"))
    findings += [Finding("engine error", line) for line in cluster.logs().splitlines() if ENGINE_FAILED in line]
    return compile_report(injector, books, findings, seconds), list(explain(findings, injector.injected))


def _trade_until_quiet(options, customers, operator, injector, injecting):
    ended, moved_at = 0, time.monotonic()
    busy_at = told_at = moved_at
    while (now := time.monotonic()) - moved_at < STALL_SECONDS:
        if injecting.done():
            injecting.result()
        injector.workers.replace_the_dead()
        try:
            customers.start_some()
            customers.books.catch_up()
            customers.cancel_purchases()
            customers.report_on_stages()
            operator.look()
            if not injecting.done() or customers.started < options.sagas or unfinished().exists():
                busy_at = now
            elif now - busy_at > config().lease_seconds:  # time for a late result to reopen an instance
                return
            if now - told_at > PROGRESS_SECONDS:
                before, ended, told_at = ended, FlowInstance.objects.exclude(ended_at=None).count(), now
                moved_at = now if ended > before else moved_at
                print(f"{customers.started:,} sagas started, {len(injector.injected):,} faults", file=sys.stderr)
        except (OperationalError, InterfaceError):
            connection.close()
        time.sleep(TICK_SECONDS)
