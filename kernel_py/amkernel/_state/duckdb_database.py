"""Connections to DuckDB databases that lie in memory, and the one behind duckdb.sql that no variable holds."""

from __future__ import annotations

import graphlib
import os
import sys
from typing import Any

from amkernel._by_value.base import Call, Reduction
from amkernel._state.occasion import Occasion, mentions
from amkernel._state.reasons import Refusal
from amkernel._state.snapshot_file import remove

_ALIAS = "amkernel_snapshot"
_QUIET = "SET enable_progress_bar = false"  # it would go to the kernel's standard output
_DATABASES = "SELECT database_name, path FROM duckdb_databases() WHERE NOT internal"
_CONTENTS = """
SELECT database_name, table_name FROM duckdb_tables()
UNION ALL SELECT database_name, view_name FROM duckdb_views() WHERE NOT internal
UNION ALL SELECT database_name, sequence_name FROM duckdb_sequences()
UNION ALL SELECT database_name, type_name FROM duckdb_types() WHERE NOT internal
UNION ALL SELECT database_name, schema_name FROM duckdb_schemas() WHERE NOT internal
"""
_TABLES = "SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = ?"
_FOREIGN_KEYS = """
SELECT schema_name, table_name, referenced_table FROM duckdb_constraints()
WHERE database_name = ? AND constraint_type = 'FOREIGN KEY'
"""
_MACROS = "UNION ALL SELECT database_name, function_name FROM duckdb_functions() WHERE NOT internal"
_MAKES_TEMPORARY = r"""\btemp(?:orary)?\s+(?:table|view|macro)\b|\.register\(\s*["']|["']\s*begin\b|\.begin\("""
_REGISTERS = r"""\.create_function\(\s*["'](\w+)["']\s*,\s*[^\d\s-]"""  # sqlite3's takes a number next
_SETS = r"""\b(?:set|pragma)\s+(?:global\s+|session\s+)?(\w+)\s*(?:=|to\b)"""


class Saver:
    def __init__(self, occasion: Occasion) -> None:
        self._occasion = occasion
        self._saved: list[Any] = []

    def reduce(self, connection: Any) -> Reduction:
        duckdb = sys.modules["duckdb"]
        try:
            # A query on the connection itself would discard a result that the user has yet to fetch.
            cursor = connection.cursor()
        except duckdb.ConnectionException:
            return closed, (duckdb,)
        with cursor:
            cursor.execute(_QUIET)
            settings = _settings(cursor, "scope = 'GLOBAL'")
            databases = dict(cursor.execute(_DATABASES).fetchall())
            if file := next(filter(None, databases.values()), None):
                raise Refusal(f"a connection to the database file {os.path.basename(file)}", "connect again")
            self._note_what_is_left_out(connection)
            if (relative := self._relative_of(cursor)) is not None:
                return another_connection, (relative,)
            filled = {database for database, _ in _contents(cursor)}
            images = {name: self._image(cursor, name) if name in filled else b"" for name in databases}
        if self._occasion.in_copy:
            settings = _settings(connection, "true")  # with those that hold for it alone
        self._saved.append(connection)
        return create, (duckdb, images, settings)

    def _note_what_is_left_out(self, connection: Any) -> None:
        """Temporary objects and uncommitted changes are visible only to the connection that made them."""
        left_out = self._occasion.left_out
        if connection.description is not None:
            self._occasion.note_unfetched_rows(connection.fetchone)
        if functions := mentions(_REGISTERS):
            left_out["Python functions"] = "register them again: " + ", ".join(sorted(set(functions)))
        if not self._occasion.in_copy:
            if mentions(_MAKES_TEMPORARY):
                left_out["temporary objects"] = "any temporary tables and uncommitted changes are not kept"
            return
        if names := [name for database, name in _contents(connection) if database == "temp"]:
            left_out["temporary objects"] = "create or register them again: " + ", ".join(names)
        if connection.sql("SELECT txid_current()").fetchall() == connection.sql("SELECT txid_current()").fetchall():
            left_out["open transaction"] = "its changes were not committed, and are not kept"

    def _relative_of(self, cursor: Any) -> Any:
        """A connection to the same database that has been saved already."""
        if not self._saved:
            return None
        cursor.execute(f"ATTACH ':memory:' AS {_ALIAS}")
        try:
            return next((other for other in self._saved if _sees_alias(other)), None)
        finally:
            cursor.execute(f"DETACH {_ALIAS}")

    def _image(self, cursor: Any, database: str) -> bytes:
        path = self._occasion.scratch
        try:
            _copy(cursor, path, database, _ALIAS)
            with open(path, "rb") as file:
                return file.read()
        finally:
            remove(path)
            remove(path + ".wal")


def _settings(connection: Any, condition: str) -> dict[str, str]:
    names = {name.lower() for name in mentions(_SETS)}
    rows = connection.sql(f"SELECT name, value FROM duckdb_settings() WHERE {condition}").fetchall() if names else []
    return {name: value for name, value in rows if name.lower() in names and value is not None}


def _contents(connection: Any) -> list[tuple[str, str]]:
    # Listing the functions takes tens of milliseconds.
    query = _CONTENTS + _MACROS if mentions(r"\b(?:macro|function)\s") else _CONTENTS
    rows: list[tuple[str, str]] = connection.sql(query).fetchall()
    return rows


def _sees_alias(connection: Any) -> bool:
    with connection.cursor() as cursor:
        return _ALIAS in dict(cursor.execute(_DATABASES).fetchall())


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _copy(connection: Any, path: str, source: str, target: str) -> None:
    connection.execute(f"ATTACH {_literal(path)} AS {_ALIAS}")
    command = f"COPY FROM DATABASE {_quoted(source)} TO {_quoted(target)}"
    try:
        if connection.execute(_FOREIGN_KEYS, [source]).fetchall():
            connection.execute(f"{command} (SCHEMA)")
            _copy_rows(connection, source, target)
        else:
            connection.execute(command)
    finally:
        connection.execute(f"DETACH {_ALIAS}")


def _copy_rows(connection: Any, source: str, target: str) -> None:
    """DuckDB's own copy may fill a table before the one that it refers to."""
    order: graphlib.TopologicalSorter[tuple[str, str]] = graphlib.TopologicalSorter()
    for table in connection.execute(_TABLES, [source]).fetchall():
        order.add(table)
    for schema, table, parent in connection.execute(_FOREIGN_KEYS, [source]).fetchall():
        if parent != table:
            order.add((schema, table), (schema, parent))
    for schema, table in order.static_order():
        name = f"{_quoted(schema)}.{_quoted(table)}"
        connection.execute(f"INSERT INTO {_quoted(target)}.{name} FROM {_quoted(source)}.{name}")


def closed(duckdb: Any) -> Any:
    connection = duckdb.connect()
    connection.close()
    return connection


def another_connection(connection: Any) -> Any:
    return connection.cursor()


def create(duckdb: Any, images: dict[str, bytes], settings: dict[str, str]) -> Any:
    import tempfile

    connection = duckdb.connect()
    with connection.cursor() as cursor, tempfile.TemporaryDirectory() as folder:
        cursor.execute(_QUIET)
        for number, (name, image) in enumerate(images.items()):
            cursor.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {_quoted(name)}")
            if image:
                path = os.path.join(folder, f"{number}.duckdb")
                with open(path, "wb") as file:
                    file.write(image)
                _copy(cursor, path, _ALIAS, name)
    for name, value in settings.items():
        connection.execute(f"SET {_quoted(name)} = {_literal(value)}")
    return connection


def default_database(duckdb: Any) -> Call:
    connection = duckdb.default_connection
    return Call(set_default, duckdb, connection() if callable(connection) else connection)


def set_default(duckdb: Any, connection: Any) -> None:
    duckdb.set_default_connection(connection)
