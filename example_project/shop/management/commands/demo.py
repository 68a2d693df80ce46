import secrets
import subprocess
import sys
import time
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection

from example_project import celery_app
from example_project.providers import carrier, ledger, payments
from example_project.shop.flows import place_order
from example_project.shop.models import Order, Product
from flowx_django.conf import config
from flowx_django.models import FlowInstance

ADDRESS = "1 High Street"
PATIENCE_SECONDS = 90
WORKER_LOG = settings.DATA_DIR / "worker.log"


class Command(BaseCommand):
    help = "Run four orders on a real Celery worker, and print what happened to each."

    def handle(self, *args: Any, **options: Any) -> None:
        call_command("migrate", verbosity=0)
        self.product = Product.objects.create(name="Teapot", stock=10)
        self.stdout.write(f"Database: {connection.display_name}. Broker: {celery_app.connection().transport_cls}.")
        self.start_worker()
        try:
            self.complete_an_order()
            self.unwind_an_order()
            self.recover_an_order()
            self.leave_an_order_in_doubt()
        finally:
            self.worker.kill()
            self.worker.wait()
        self.explain_the_admin()

    def complete_an_order(self) -> None:
        self.heading("1. An order completes")
        self.report(*self.place(), expected="completed")

    def unwind_an_order(self) -> None:
        self.heading("2. No carrier serves the address, so the charge is refunded and the stock released")
        self.report(*self.place(address=carrier.UNSERVED_ADDRESS), expected="compensated")

    def recover_an_order(self) -> None:
        self.heading("3. The worker is killed after the card is charged, and before it can save that")
        order, instance = self.place(card=payments.SLOW_CARD)
        self.wait_until(lambda: payments.balance(order.reference) > 0, "the card to be charged")
        self.worker.kill()
        self.worker.wait()
        self.stdout.write(f"Sent SIGKILL. A new worker takes over when the {config().lease_seconds:g} s lease ends.")
        self.start_worker()
        self.report(order, instance, expected="completed")

    def leave_an_order_in_doubt(self) -> None:
        self.heading("4. The carrier does not answer. The parcel may be on its way, so nothing is repeated or undone")
        self.report(*self.place(address=carrier.TIMEOUT_ADDRESS), expected="indeterminate")

    def explain_the_admin(self) -> None:
        password = secrets.token_urlsafe(9)
        user, _ = User.objects.get_or_create(username="flowx-demo", defaults={"is_staff": True, "is_superuser": True})
        user.set_password(password)
        user.save()
        self.heading("Settle the last order in the admin")
        self.stdout.write(
            f"  {sys.executable} manage.py runserver\n"
            f"  http://127.0.0.1:8000/admin/    user: {user.username}    password: {password}\n"
            "A worker then carries on from your answer:\n"
            f"  {sys.executable} -m celery -A example_project worker"
        )

    def start_worker(self) -> None:
        command = [sys.executable, "-m", "celery", "-A", "example_project", "worker", "--pool=solo", "--loglevel=INFO"]
        with WORKER_LOG.open("a") as log:
            self.worker = subprocess.Popen(command, stdout=log, stderr=log)

    def place(self, address: str = ADDRESS, card: str = payments.GOOD_CARD) -> tuple[Order, FlowInstance]:
        order = Order.objects.create(product=self.product, total=Decimal("40.00"), address=address, card=card)
        return order, place_order.start(order)

    def report(self, order: Order, instance: FlowInstance, expected: str) -> None:
        self.wait_until(FlowInstance.objects.filter(pk=instance.pk, state=expected).exists, f"the state {expected}")
        call_command("flowx", "show", str(instance.pk), stdout=self.stdout)
        self.product.refresh_from_db()
        done = ", ".join(f"{entry.kind} {entry.amount or ''}".strip() for entry in ledger.entries(order.reference))
        self.stdout.write(f"\nThe providers' own ledger: {done}. Teapots in stock: {self.product.stock}.")

    def heading(self, text: str) -> None:
        self.stdout.write(f"\n{text}\n{'=' * len(text)}", self.style.MIGRATE_HEADING)

    def wait_until(self, condition: Callable[[], bool], what: str) -> None:
        self.stdout.flush()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if self.worker.poll() is not None or time.monotonic() > deadline:
                raise CommandError(f"Gave up waiting for {what}. The worker's output is in {WORKER_LOG}.")
            time.sleep(0.1)
