"""Write and read a run. `docs/run-file.md` describes the tables."""

import json
import os
import secrets
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from foodgauge.core.errors import InputError
from foodgauge.core.types import Row
from foodgauge.core.version import __version__
from foodgauge.files.atomic import check_output, explained, locked, replacing

FORMAT = 1
SUFFIXES = (".sqlite", ".sqlite3", ".db")
_OURS = 0x66646772
_SCHEMA = f"""
    PRAGMA application_id = {_OURS};
    PRAGMA user_version = {FORMAT};
    PRAGMA journal_mode = WAL;
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE records (id INTEGER PRIMARY KEY, time REAL NOT NULL, data TEXT NOT NULL);
    CREATE TABLE readings (time REAL NOT NULL, data TEXT NOT NULL);
    CREATE TABLE events (time REAL NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, text TEXT NOT NULL);
    CREATE TABLE spans (id INTEGER PRIMARY KEY, first REAL NOT NULL, last REAL NOT NULL);
    CREATE TABLE pictures (record INTEGER PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE fixes (time REAL PRIMARY KEY, lat REAL NOT NULL, lon REAL NOT NULL);
    CREATE TABLE photos (name TEXT PRIMARY KEY);
"""


class Run:
    """An open run, to read. It may still be running."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise InputError(f"There is no run {path}. Check the name.")
        log_file = Path(f"{path.resolve()}-wal")
        self._had_log = log_file.is_file() and log_file.stat().st_size > 0
        with self._explained("read"):
            self._db = sqlite3.connect(path, check_same_thread=False)
            try:
                ours, version = (self.value(f"PRAGMA {name}") for name in ("application_id", "user_version"))
                if ours != _OURS:
                    raise InputError(f"{path} is not a foodgauge run. Give the file that `line` or `dry` wrote.")
                if version > FORMAT:
                    raise InputError(f"{path} has run format {version}, newer than this foodgauge reads. Upgrade it.")
                self._read_facts()
            except BaseException:
                self._db.close()
                raise

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise InputError(f"Can't {verb} the run {self.path}: {error}. Check the file, and the disk.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closing a killed run moves its -wal into it. It is noted as whole first, or it would then look short."""
        if self._had_log and self.facts.get("starts") and not self.facts.get("stop_reason"):
            with suppress(InputError, sqlite3.Error), locked(self.path, Path(f"{self.path}-lock"), "It still runs."):
                self._db.rollback()
                whole = "whole_after_start", len(self.facts["starts"])
                self._db.execute("REPLACE INTO facts VALUES (?, ?)", whole).connection.commit()
        self._db.close()

    def hold_still(self) -> None:
        """From now on, see a running run as it is at this moment."""
        self._db.execute("BEGIN")
        self._read_facts()

    def _read_facts(self) -> None:
        self.facts: dict[str, Any] = {name: json.loads(text) for name, text in self.rows("SELECT * FROM facts")}

    def rows(self, query: str, *values: object) -> Iterator[Any]:
        with self._explained("read"):
            yield from self._db.execute(query, values)

    def value(self, query: str, *values: object) -> Any:
        return next((row[0] for row in list(self.rows(query, *values))), None)

    def records(self, after: int = 0, most: int = -1) -> Iterator[tuple[float, Row]]:
        """Each record's time, and its row."""
        for number, time, data in self.rows("SELECT * FROM records WHERE id > ? ORDER BY id LIMIT ?", after, most):
            yield time, {"id": number, **json.loads(data)}

    def crops(self, choice: str = "ORDER BY id", *values: object) -> Iterator[tuple[float, Row, bytes]]:
        """The time, the row and the picture of the records that have one. `choice` is the end of the query."""
        query = f"SELECT id, time, records.data, pictures.data FROM pictures JOIN records ON id = record {choice}"
        for number, time, data, picture in self.rows(query, *values):
            yield time, {"id": number, **json.loads(data)}, picture

    @property
    def picture_count(self) -> int:
        return int(self.value("SELECT count(*) FROM pictures"))

    @property
    def shortfall(self) -> str:
        """Empty unless the run may lack its last moments. SQLite keeps those in a second file at first."""
        starts = len(self.facts.get("starts", []))
        if self._had_log or self.facts.get("stop_reason") or starts in (0, self.facts.get("whole_after_start")):
            return ""
        return (
            f"{self.path.name} may be short: the run was cut off, and {self.path.name}-wal is not beside it. If it was"
            " copied without that file, its last records are missing, so export the original."
        )

    @property
    def count(self) -> int:
        return int(self.value("SELECT max(id) FROM records") or 0)

    @property
    def spans(self) -> list[tuple[float, float]]:
        """The stretches of time in which frames were judged."""
        return list(self.rows("SELECT first, last FROM spans ORDER BY id"))


class RunWriter(Run):
    """What is added becomes visible, and survives a kill, at `commit`."""

    def __init__(self, path: Path, kind: str, resume: bool, overwrite: bool = False) -> None:
        run_path(path, resume, overwrite)
        self._is_closed = threading.Event()
        self._checkpointer: threading.Thread | None = None
        busy = f"{path} is being written by a station that still runs. Stop that one first."
        with ExitStack() as stack:
            stack.enter_context(locked(path, Path(f"{path}-lock"), busy))
            self.is_new = overwrite or not path.exists()
            self._open(path, kind)
            self._lock = stack.pop_all()

    def _open(self, path: Path, kind: str) -> None:
        self.path = path
        if self.is_new:
            with explained(path):
                for ending in ("", "-wal", "-shm"):  # those of an earlier run would be taken for this one's
                    Path(f"{path.resolve()}{ending}").unlink(missing_ok=True)
            facts = {"kind": kind, "run_id": secrets.token_hex(6), "foodgauge": __version__}
            with self._explained("write"), replacing(path) as draft, closing(sqlite3.connect(draft)) as db, db:
                db.executescript(_SCHEMA)
                db.executemany(
                    "INSERT INTO facts VALUES (?, ?)", zip(facts, map(json.dumps, facts.values()), strict=True)
                )
        super().__init__(path)
        if self.facts["kind"] != kind:
            self._db.close()
            raise InputError(f"{path} is the run of a {self.facts['kind']}, not of a {kind}. Give another name.")
        self._db.execute("PRAGMA synchronous = NORMAL")
        self._db.execute("CREATE TEMP TABLE seen (digest TEXT, name TEXT, PRIMARY KEY (digest, name))")

    def _write(self, statement: str, *values: object) -> int:
        with self._explained("write"):
            return self._db.execute(statement, values).lastrowid or 0

    def note(self, **facts: object) -> None:
        for name, value in facts.items():
            self.facts[name] = value
            self._write("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def add_record(self, time: float, row: Row) -> int:
        return self._write("INSERT INTO records VALUES (NULL, ?, ?)", time, _text(row))

    def amend(self, record: int, row: Row) -> None:
        self._write("UPDATE records SET data = json_patch(data, ?) WHERE id = ?", _text(row), record)

    def add_reading(self, time: float, row: Row) -> None:
        self._write("INSERT INTO readings VALUES (?, ?)", time, _text(row))

    def add_event(self, time: float, kind: str, name: str, text: str) -> None:
        text = text.encode("utf-8", "replace").decode()
        self._write("INSERT INTO events VALUES (?, ?, ?, ?)", time, kind, name, text)

    def add_span(self, first: float, last: float, number: int | None) -> int:
        """A new one, or the one with that number made longer."""
        return self._write("REPLACE INTO spans VALUES (?, ?, ?)", number, first, last)

    def add_picture(self, record: int, data: bytes, drop_oldest: bool = False) -> None:
        if drop_oldest:
            self._write("DELETE FROM pictures WHERE record = (SELECT min(record) FROM pictures)")
        self._write("INSERT INTO pictures VALUES (?, ?)", record, data)

    def thin_pictures(self, every: int) -> int:
        """Keep those of the first record and of each `every`th after it. Returns how many are left."""
        self._write("DELETE FROM pictures WHERE (record - 1) % ? != 0", every)
        return self.picture_count

    def add_fixes(self, fixes: Iterable[tuple[float, float, float]]) -> None:
        for fix in fixes:
            self._write("REPLACE INTO fixes VALUES (?, ?, ?)", *fix)

    def add_photo(self, name: str, digest: str) -> bool:
        """Whether a folder's photo is new to this run, by its content. Of identical files, each counts once."""
        self._write("INSERT OR IGNORE INTO temp.seen VALUES (?, ?)", digest, ascii(name))
        copies = self.value("SELECT count(*) FROM temp.seen WHERE digest = ?", digest)
        # Before photos were known by their content, they were listed by their names.
        was_listed = self._db.execute("DELETE FROM photos WHERE name = ?", (ascii(name),)).rowcount
        before = self._db.total_changes
        self._write("INSERT OR IGNORE INTO photos VALUES (?)", f"{digest} {copies}")
        return self._db.total_changes > before and not was_listed

    def give_up_gates(self) -> int:
        """Mark the commands that a kill left waiting. Returns how many there were."""
        query = (
            "UPDATE records SET data = json_set(data, '$.gate', 'unsent') WHERE json_extract(data, '$.gate') = 'due'"
        )
        with self._explained("write"):
            return self._db.execute(query).rowcount

    def commit(self) -> None:
        with self._explained("write"):
            self._db.commit()

    def start_checkpoints(self) -> None:
        """Move what is committed from the -wal into the file itself: now, and then every second in a thread, since
        that waits for the disk. A copy of the file alone then shows that the run had no end, and lacks little.
        """
        with self._explained("write"):
            self._db.execute("PRAGMA wal_checkpoint(FULL)")
        self._checkpointer = threading.Thread(target=self._checkpoint_each_second, name="checkpoints", daemon=True)
        self._checkpointer.start()

    def _checkpoint_each_second(self) -> None:
        with suppress(sqlite3.Error), closing(sqlite3.connect(self.path)) as db:
            while not self._is_closed.wait(1):
                db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def close(self) -> None:
        self._is_closed.set()
        if self._checkpointer:
            self._checkpointer.join()
        super().close()
        self._lock.close()


def run_path(output: str | os.PathLike[str] | None, resume: bool, overwrite: bool = False) -> Path:
    """Where a run may be written. Without a name, it is called after this moment."""
    if output is None and resume:
        raise InputError("--resume goes on with a run. Name it with -o.")
    path = Path(output or f"run-{datetime.now():%Y%m%d-%H%M%S}.sqlite")
    if resume and overwrite:
        raise InputError("--resume goes on with a run, and --overwrite replaces it. Give only one of them.")
    if path.exists() and not (resume or overwrite):
        raise InputError(
            f"{path} exists already. Give --resume to go on with it, --overwrite to replace it, or another name."
        )
    if overwrite or not path.exists():
        check_output(path, SUFFIXES)
    return path


def _text(row: Row) -> str:
    """JSON has no NaN, and an empty value needs no room."""
    known = {name: value for name, value in row.items() if value is not None and value == value}
    return json.dumps(known, separators=(",", ":"))


class Outbox:
    """The records that one link has yet to deliver, read in that link's thread."""

    def __init__(self, path: Path, acknowledged: int, latest: int) -> None:
        self._run, self.acknowledged, self.latest = Run(path), acknowledged, latest

    @property
    def count(self) -> int:
        return self.latest - self.acknowledged

    def first(self, most: int) -> list[Row]:
        return [row for _, row in self._run.records(self.acknowledged, min(most, self.count))] if self.count else []

    def acknowledge(self, number: int) -> None:
        self.acknowledged = max(self.acknowledged, number)

    def close(self) -> None:
        self._run.close()
