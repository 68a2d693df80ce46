"""Looking into a contender's database from outside it."""

import sqlite3
from functools import cached_property
from urllib.parse import urlsplit

import psycopg


class Database:
    def __init__(self, url):
        self.url = url

    @cached_property
    def connection(self):
        if self.url.startswith("sqlite:"):
            return sqlite3.connect(urlsplit(self.url).path, isolation_level=None, timeout=20)
        return psycopg.connect(self.url, autocommit=True, prepare_threshold=None)

    def execute(self, sql, *params):
        return self.connection.execute(sql, *params)

    def value(self, sql, *params):
        return self.execute(sql, *params).fetchone()[0]

    def close(self):
        self.connection.close()
        del self.connection
