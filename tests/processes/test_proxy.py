"""The fault tests mean something only if the proxy does to a COMMIT what it says."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from django.db import connection

from example_project.shop.models import Product
from tests.support.servers import HOST
from tests.support.waiting import wait_until

pytestmark = pytest.mark.postgres


@pytest.fixture
def insert(database_proxy):
    def insert():
        database = connection.settings_dict
        options = {"user": database["USER"], "password": database["PASSWORD"], "dbname": database["NAME"]}
        with psycopg.connect(host=HOST, port=database_proxy.port, **options) as proxied:
            proxied.execute("INSERT INTO shop_product (name, stock) VALUES ('Teapot', 1)")

    return insert


@pytest.mark.parametrize(("moment", "at_first", "in_the_end"), [("before", 0, 0), ("during", 0, 1), ("after", 1, 1)])
def test_a_cut_commit(database_proxy, insert, moment, at_first, in_the_end):
    trap = database_proxy.cut(moment)
    with pytest.raises(psycopg.OperationalError):
        insert()
    assert Product.objects.count() == at_first

    trap.release()
    insert()
    wait_until(lambda: Product.objects.count() == in_the_end + 1)


@pytest.mark.parametrize(("moment", "while_held"), [("before", 0), ("after", 1)])
def test_a_held_commit(database_proxy, insert, moment, while_held):
    trap = database_proxy.hold(moment)
    with ThreadPoolExecutor() as pool:
        inserting = pool.submit(insert)
        wait_until(trap.sprung.is_set)
        seen = (Product.objects.count(), inserting.done())
        trap.release()
        inserting.result()
    assert seen == (while_held, False)
    assert Product.objects.count() == 1
