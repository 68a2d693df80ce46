"""Each incident, found from the admin's front page and mended in Chromium, under a strict CSP."""

import os
import re
import threading
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

import pytest
from django.db import connections
from playwright.sync_api import expect, sync_playwright
from pytest_django.live_server_helper import LiveServer

from flowx_django import StepFailed
from flowx_django.models import FlowInstance
from flowx_django.worker.scan import run_due
from tests.admin import console
from tests.admin.shop import CARD, MARKUP, Receipt
from tests.support.programs import require_program
from tests.support.waiting import wait_until

expect.set_options(timeout=30_000)


def strict_csp(get_response):
    def middleware(request):
        response = get_response(request)
        response["Content-Security-Policy"] = "default-src 'self'; base-uri 'none'; form-action 'self'"
        return response

    return middleware


@pytest.fixture
def page(shop, admin_client, settings, monkeypatch, tmp_path):
    chromium = require_program("chromium")
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")  # Playwright keeps an event loop on this thread
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{__name__}.strict_csp"]
    settings.ALLOWED_HOSTS = ["127.0.0.1"]
    server, problems = LiveServer("127.0.0.1"), []
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=chromium).new_context(base_url=server.url)
        context.add_cookies(
            [{"name": "sessionid", "value": admin_client.cookies["sessionid"].value, "url": server.url}]
        )
        page = context.new_page()
        page.on("console", lambda said: "favicon" in said.location["url"] or problems.append(said.text))
        page.on("pageerror", problems.append)
        page.on("dialog", problems.append)
        yield page
        connections.close_all()
    server.stop()
    assert problems == []


def find(page, entry, key):
    page.goto("/admin/")
    page.get_by_role("link", name=entry, exact=True).click()
    page.get_by_role("link", name=re.compile(key)).click()


def confirm(page, action, **fields):
    page.get_by_role("link", name=action, exact=True).click()
    for label, text in {"Reason": "Checked with the provider", **fields}.items():
        page.get_by_label(label).fill(text)
    page.get_by_role("button", name="Confirm").click()


def expect_state(page, label):
    expect(page.locator(".flowx-headline .flowx-badge").first).to_have_text(label)


@contextmanager
def hung_worker(shop):
    def work():
        run_due()
        connections.close_all()

    worker = threading.Thread(target=work)
    worker.start()
    try:
        wait_until(lambda: shop.hanging.is_set() and FlowInstance.objects.stuck().exists())
        yield
    finally:
        shop.unhang.set()
        worker.join()


def test_a_charge_in_doubt(page, shop):
    instance = shop.charge_in_doubt()
    find(page, "Indeterminate", "order-1042")
    expect(page.locator(".flowx-question")).to_contain_text("149.00")
    assert CARD not in page.content()

    confirm(page, "It happened", Result="ch_77")
    expect(page.locator(".errorlist")).to_contain_text("must be Receipt")
    page.get_by_label("Result").fill('{"id": "ch_77", "amount": "149.00"}')
    page.get_by_role("button", name="Confirm").dblclick()
    expect(page.locator(".messagelist")).to_have_text("“It happened” was recorded.")

    run_due()
    expect_state(page, "Completed")  # with no reload
    assert (instance.result(), len(shop.ran("charge"))) == ("ch_77", 1)


def test_a_refund_that_keeps_failing(page, shop):
    shop.refund_failing()
    find(page, "Stuck", "order-1038")
    expect(page.locator(".flowx-why")).to_contain_text("The merchant account is frozen")
    confirm(page, "Retry")
    expect_state(page, "Compensating")
    run_due()
    expect_state(page, "Compensation failed")

    confirm(page, "Mark compensated")
    expect(page.locator(".messagelist")).to_contain_text("was recorded")
    run_due()
    expect_state(page, "Compensated")
    assert (len(shop.ran("refund")), len(shop.ran("release_stock"))) == (2, 1)


def test_a_flow_blocked_by_a_deploy(page, shop):
    shop.blocked_by_deploy()
    find(page, "Stuck", "order-1051")
    expect(page.locator(".flowx-why")).to_contain_text("reserve_stock")
    shop.deploy()
    confirm(page, "Retry")
    expect_state(page, "Waiting")
    run_due()
    expect_state(page, "Completed")
    assert len(shop.ran("charge")) == 1


def test_a_hung_step(page, shop, settings):
    settings.FLOWX = {"STUCK_SECONDS": 1, "LEASE_SECONDS": 3}
    shop.order(7, start=True, score_risk=shop.hang_once)
    with hung_worker(shop):
        find(page, "Stuck", "order-7")
        expect(page.locator(".flowx-why")).to_contain_text("In step 'score_risk' for")
        expect(page.get_by_text("Lease holder")).to_be_visible()
        confirm(page, "Retry")
        expect_state(page, "Waiting")
        run_due()
        expect_state(page, "Completed")
    assert len(shop.ran("charge")) == 1


def test_no_worker_running(page, shop, travel):
    instance = shop.order(8, start=True)
    travel(minutes=2)
    page.goto("/admin/")
    page.get_by_role("link", name="Flows", exact=True).click()
    expect(page.get_by_text("No worker is taking work")).to_be_visible()
    confirm(page, "Run due work here")
    expect(page.get_by_text("Nothing is stuck")).to_be_visible()
    assert console.state(instance) == "completed"


def test_a_flow_whose_code_is_gone(page, shop, travel):
    instance = shop.order(9, approval=True)
    shop.deploy(without_flow=True)
    instance.signal("approved")
    run_due()
    travel(minutes=10)
    find(page, "Stuck", "order-9")
    expect(page.get_by_text("This site has no code for version 1")).to_be_visible()
    confirm(page, "Unwind")
    expect_state(page, "Compensating")
    run_due()
    expect_state(page, "Compensated")
    assert shop.ran("refund") == [(Receipt("ch_9", Decimal("149.00")),)]


def test_a_late_result_that_contradicts_an_answer(page, shop, settings):
    settings.FLOWX = {"STUCK_SECONDS": 1, "LEASE_SECONDS": 3}
    shop.order(7, start=True, charge=shop.hang_once)
    with hung_worker(shop):
        find(page, "Stuck", "order-7")
        for action in "Retry", "It didn't happen":
            confirm(page, action)
            expect_state(page, "Waiting")
            run_due()
        expect_state(page, "Completed")
    run_due()
    expect(page.locator(".flowx-question")).to_contain_text("reported late")
    confirm(page, "It happened")
    expect(page.locator(".flowx-question")).to_have_count(0)
    run_due()
    expect_state(page, "Completed")
    assert (len(shop.ran("charge")), len(shop.ran("refund"))) == (2, 1)


def test_markup_in_an_error_stays_text(page, shop):
    instance = shop.charge_in_doubt(message=MARKUP)
    for url in console.OVERVIEW, console.INDETERMINATE, console.page(instance), console.action(instance, "unwind"):
        page.goto(url)
        expect(page.locator("#content")).to_contain_text(MARKUP)
        expect(page.locator("#content img[src=x], #content script")).to_have_count(0)


def test_bulk_over_a_filter(page, shop):
    doubts = [shop.ship_in_doubt(number) for number in range(2)]
    shop.charge_in_doubt()
    page.goto(console.INDETERMINATE)
    page.locator("#action-toggle").check()
    page.locator("select[name=action]").select_option("resolve")
    page.locator("button[name=index]").click()
    page.get_by_label("All of them happened").check()
    page.get_by_label("Reason").fill("The carrier confirmed them")
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("#content")).to_contain_text("Done: 2. Skipped: 1.")
    expect(page.locator("#content")).to_contain_text("'charge' returns a result")
    run_due()
    assert [console.state(instance) for instance in doubts] == ["completed"] * 2


def test_every_page_fits_every_screen(page, shop, travel, tmp_path):
    """Set FLOWX_SCREENSHOTS to a folder to keep the pictures."""
    folder = Path(os.environ.get("FLOWX_SCREENSHOTS", tmp_path))
    for hour in range(24):
        travel(hours=hour - 24, minutes=30)
        for number in range(1 + min(hour, 26 - hour) // 3):
            shop.order(f"{hour}{number}0", **({"ship": StepFailed("No carrier")} if (hour + number) % 7 == 3 else {}))
    travel(minutes=-47)
    refund = shop.refund_failing()
    travel(minutes=-12)
    doubt = shop.charge_in_doubt()
    travel(minutes=-6)
    shop.blocked_by_deploy()
    travel(minutes=-2)
    shop.order(1060, start=True)
    travel()
    urls = {
        "overview": console.OVERVIEW,
        "stuck": console.STUCK,
        "instance": console.page(doubt),
        "refund": console.page(refund),
        "confirm": console.action(doubt, "happened"),
        "terminate": console.action(refund, "terminate"),
    }
    for look, width, scheme in ("", 1360, "light"), ("-dark", 1360, "dark"), ("-narrow", 375, "light"):
        page.set_viewport_size({"width": width, "height": 700})
        page.emulate_media(color_scheme=scheme)
        for name, url in urls.items():
            page.goto(url)
            page.screenshot(path=folder / f"{name}{look}.png", full_page=True, caret="initial")
            assert page.evaluate("document.documentElement.scrollWidth") <= width, name + look
