from pathlib import Path
from urllib.parse import quote

import dj_database_url

SEVERAL_PROCESSES = {"transaction_mode": "IMMEDIATE", "init_command": "PRAGMA journal_mode=WAL", "timeout": 20}


def database_from_environment(sqlite_file: Path) -> dj_database_url.DBConfig:
    """The database that DATABASE_URL names, or else this SQLite file."""
    database = dj_database_url.config(default=f"sqlite:///{quote(str(sqlite_file))}")
    if "sqlite" in database["ENGINE"]:
        database["OPTIONS"] = dict(SEVERAL_PROCESSES)
    return database
