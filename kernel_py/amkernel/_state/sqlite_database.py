"""Connections to SQLite databases that lie in memory, and so would be gone with the process."""

from __future__ import annotations

import os
import sys
from typing import Any

from amkernel._by_value.base import Reduction, in_two_steps
from amkernel._state.occasion import Occasion, mentions
from amkernel._state.reasons import Loss, Refusal
from amkernel._state.snapshot_file import remove

_SWITCHES = ("foreign_keys", "recursive_triggers", "query_only")
_ATTRIBUTES = ("isolation_level", "row_factory", "text_factory")


class Saver:
    def __init__(self, occasion: Occasion) -> None:
        self._occasion = occasion

    def reduce(self, connection: Any) -> Reduction:
        sqlite = sys.modules["sqlite3"]
        if type(connection) is not sqlite.Connection:
            raise Refusal("a database connection of a class of its own")
        if self._occasion.plain_only and mentions(r"\.set_(?:trace_callback|authorizer|progress_handler)\("):
            raise Loss("an automatic save does not query a database connection that may call back into Python")
        try:
            schemas = {_text(name): _text(file) for _, name, file in _rows(connection, "PRAGMA database_list")}
        except sqlite.ProgrammingError as error:
            if "closed" in str(error):
                return closed, (sqlite,)
            raise Refusal("a database connection that belongs to another thread") from None
        if file := next(filter(None, schemas.values()), None):
            raise Refusal(f"a connection to the database file {os.path.basename(file)}", "connect again")
        images = {name: self._image(connection, name) for name in schemas if name != "temp"}
        self._note_what_is_left_out(connection, "temp" in schemas)
        switches = {name: _rows(connection, f"PRAGMA {name}")[0][0] for name in _SWITCHES}
        attributes = {name: getattr(connection, name) for name in _ATTRIBUTES}
        if getattr(connection, "autocommit", -1) != -1:
            attributes["autocommit"] = connection.autocommit
        return in_two_steps(create, (sqlite, images, _detected_types(connection), switches), fill, attributes)

    def reduce_cursor(self, cursor: Any) -> Reduction:
        attributes = {"row_factory": cursor.row_factory, "arraysize": cursor.arraysize}
        if cursor.description is not None:
            self._occasion.note_unfetched_rows(lambda: sys.modules["sqlite3"].Cursor.fetchone(cursor))
        return in_two_steps(create_cursor, (type(cursor), cursor.connection), fill, attributes)

    def _image(self, connection: Any, schema: str) -> bytes:
        if not _rows(connection, f"PRAGMA {_quoted(schema)}.page_count")[0][0]:
            return b""
        if hasattr(connection, "serialize"):
            image: bytes = connection.serialize(name=schema)
            return image
        if connection.in_transaction:  # a backup would wait for it
            raise Refusal("a database connection with an open transaction", "commit first, or use Python 3.11")
        copy = sys.modules["sqlite3"].connect(self._occasion.scratch)
        try:
            copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            connection.backup(copy, name=schema)
            with open(self._occasion.scratch, "rb") as file:
                return file.read()
        finally:
            copy.close()
            remove(self._occasion.scratch)

    def _note_what_is_left_out(self, connection: Any, has_temp: bool) -> None:
        left_out = self._occasion.left_out
        if connection.in_transaction and getattr(connection, "autocommit", -1) is not False:
            left_out["open transaction"] = "its changes come back committed, and cannot be rolled back"
        if has_temp and (names := _rows(connection, "SELECT name FROM sqlite_temp_master")):
            left_out["temporary tables"] = "create them again: " + ", ".join(_text(name) for (name,) in names)
        blank = sys.modules["sqlite3"].connect(":memory:")
        try:
            if added := _extensions(connection) - _extensions(blank):
                left_out["SQL functions"] = "register them again: " + ", ".join(sorted(added))
        finally:
            blank.close()


def _rows(connection: Any, query: str) -> list[Any]:
    """Asks without the user's factories."""
    cursor = sys.modules["sqlite3"].Cursor(connection)
    factory, connection.text_factory = connection.text_factory, str
    try:
        rows: list[Any] = cursor.execute(query).fetchall()
        return rows
    finally:
        connection.text_factory = factory


def _text(value: object) -> str:
    return "" if value is None else str(value)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _extensions(connection: Any) -> set[str]:
    functions = {row[0] for row in _rows(connection, "PRAGMA function_list")}
    return functions | {row[1] for row in _rows(connection, "PRAGMA collation_list")}


def _detected_types(connection: Any) -> int:
    """A connection does not tell its detect_types, but shows it."""
    sqlite = sys.modules["sqlite3"]
    by_name = sqlite.Cursor(connection).execute('SELECT 1 AS "a [b]" WHERE 0').description[0][0] == "a"
    # sqlite_master declares rootpage as INT. For that instant, another thread's query gets the numbers that it would.
    converted: list[bytes] = []
    users = sqlite.converters.get("INT")

    def convert(raw: bytes) -> object:
        converted.append(raw)
        return users(raw) if users else int(raw)

    sqlite.converters["INT"] = convert
    try:
        _rows(connection, "SELECT rootpage FROM sqlite_master LIMIT 1")
    finally:
        del sqlite.converters["INT"]
        sqlite.converters.update({"INT": users} if users else {})
    flags: int = by_name * sqlite.PARSE_COLNAMES | bool(converted) * sqlite.PARSE_DECLTYPES
    return flags


def closed(sqlite: Any) -> Any:
    connection = sqlite.connect(":memory:")
    connection.close()
    return connection


def create(sqlite: Any, images: dict[str, bytes], detect_types: int, switches: dict[str, int]) -> Any:
    connection = sqlite.connect(":memory:", detect_types=detect_types, check_same_thread=False)
    for schema, image in images.items():
        if schema != "main":
            connection.execute("ATTACH ':memory:' AS ?", [schema])
        if image and hasattr(connection, "deserialize") and schema != "main":
            connection.deserialize(image, name=schema)
        elif image:
            _restore_main(sqlite, connection, schema, image)
    for name, value in switches.items():
        connection.execute(f"PRAGMA {name} = {value}")
    return connection


def _restore_main(sqlite: Any, connection: Any, schema: str, image: bytes) -> None:
    """Goes through a file, since a deserialized database cannot grow past 1 GiB."""
    import tempfile

    if schema != "main":
        raise Refusal("an attached in-memory database", "that needs Python 3.11")
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "database")
        with open(path, "wb") as file:
            file.write(image)
        source = sqlite.connect(path)
        try:
            source.backup(connection)
        finally:
            source.close()


def fill(connection: Any, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(connection, name, value)


def create_cursor(cls: Any, connection: Any) -> Any:
    return cls(connection)


def reduce_row(row: Any) -> Reduction:
    return create_row, (sys.modules["sqlite3"], row.keys(), tuple(row))


def create_row(sqlite: Any, names: list[str], values: tuple[Any, ...]) -> Any:
    connection = sqlite.connect(":memory:")
    try:
        columns = ", ".join(f"NULL AS {_quoted(name)}" for name in names)
        return sqlite.Row(connection.execute(f"SELECT {columns}"), values)
    finally:
        connection.close()
