"""Messages, progress and small tables in the terminal."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager


class _ToStandardError(logging.Handler):
    """Looks the stream up for each message, since a progress bar swaps it to print above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


@contextmanager
def show_messages() -> Iterator[None]:
    logger, handler = logging.getLogger("foodgauge"), _ToStandardError()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def say(text: str) -> None:
    print(text, file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar on a terminal. In a log, a long batch gets a line for each tenth."""
    if not sys.stderr.isatty():

        def line(stage: str, done: int, total: int | None) -> None:
            if total and total >= 500 and done and done % (total // 10) == 0:
                say(f"{stage}: {done:,} of {total:,}")

        yield line
        return
    from rich import console, progress

    columns = "{task.description}", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    terminal = console.Console(stderr=True, markup=False, highlight=False)
    with progress.Progress(*columns, console=terminal, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        tasks: dict[str, progress.TaskID] = {}

        def update(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                for task in tasks.values():
                    bar.update(task, visible=False)
                tasks[stage] = bar.add_task(stage, total=total)
            bar.update(tasks[stage], completed=done, total=total, visible=True)

        yield update


def print_table(rows: Sequence[Sequence[str]], numeric: Sequence[int] | None = None) -> None:
    """The `numeric` columns to the right, which by default are all but the first. Never wrapped."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    right = range(1, len(widths)) if numeric is None else numeric
    print()
    for row in rows:
        print("  ".join((cell.rjust if i in right else cell.ljust)(widths[i]) for i, cell in enumerate(row)).rstrip())
