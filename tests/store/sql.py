"""The database as somebody with plain sqlite3 sees it."""

import sqlite3
from contextlib import closing


def query(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        (application,) = connection.execute("PRAGMA application_id").fetchone()
        return "\n".join([f"PRAGMA application_id = {application};", *connection.iterdump(), ""])


def restore(script, path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path
