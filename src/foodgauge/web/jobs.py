"""Work that runs in a process of its own, and so outlives a closed tab. It ends when the app does."""

import contextlib
import logging
import multiprocessing
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from foodgauge.core.clock import now
from foodgauge.core.errors import InputError

CONTEXT: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_WATCHED_S, _GRACE_S = 3.0, 5.0
_CUT, _MOST_MESSAGES = 130, 20
_PRELOADED = ["foodgauge.web.work.tasks", "foodgauge.web.work.stations", "foodgauge.api.train"]


def preload() -> None:
    """Where jobs are forked from one process, that loads their libraries once for all."""
    if sys.platform == "linux":
        CONTEXT.set_forkserver_preload(_PRELOADED)


class Channel:
    """What a task has of its job. Nothing here ever waits for the app."""

    def __init__(self) -> None:
        self.news, self.latest = CONTEXT.Queue(64), dict[str, object]()
        self.is_asked_to_stop, self.watched = CONTEXT.RawValue("b"), CONTEXT.RawValue("d")

    def tell(self, **state: object) -> None:
        """What finds no room is dropped, but the latest of everything is told again at the end."""
        self.latest |= {name: value for name, value in state.items() if name not in ("message", "picture")}
        with contextlib.suppress(queue.Full):
            self.news.put_nowait(state)

    @property
    def is_watched(self) -> bool:
        return bool(now() - self.watched.value < _WATCHED_S)


class BackgroundJob:
    def __init__(
        self,
        task: Callable[..., object],
        *arguments: object,
        then: Callable[[Any], None] = lambda result: None,
        may_cut: bool = False,
    ) -> None:
        """`task` is a function of a module. It takes a `Channel`, a stop event, and the arguments.

        `then` gets its result here in the app. A job that one `may_cut` is ended if it is slow to stop.
        """
        self._then, self._may_cut, self._channel = then, may_cut, Channel()
        self.state, self.messages = dict[str, Any](), list[str]()
        """Pages read both from other threads, so they are replaced and never changed."""
        self._process = CONTEXT.Process(target=_work, args=(task, self._channel, arguments, may_cut, dict(os.environ)))
        self._process.start()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        while self._process.is_alive() or not self._channel.news.empty():
            with contextlib.suppress(queue.Empty):
                news = self._channel.news.get(timeout=0.1)
                if "message" in news:
                    self.messages = [*self.messages, news.pop("message")][-_MOST_MESSAGES:]
                self.state = self.state | news
        if "result" in self.state:
            try:
                self._then(self.state["result"])
            except InputError as error:
                self.state = self.state | {"error": str(error)}
        elif not self.state.keys() & {"error", "is_cancelled"}:
            is_cut = self._may_cut and self._channel.is_asked_to_stop.value
            lost = f"It ended without a result (exit status {self._process.exitcode})."
            self.state = self.state | ({"is_cancelled": True} if is_cut else {"error": lost})

    @property
    def is_running(self) -> bool:
        return self._listener.is_alive()

    @property
    def is_stopping(self) -> bool:
        return self.is_running and bool(self._channel.is_asked_to_stop.value)

    def watch(self) -> None:
        """Someone looks, so pictures are worth drawing."""
        self._channel.watched.value = now()

    def stop(self) -> None:
        self._channel.is_asked_to_stop.value = 1

    def close(self) -> None:
        self.stop()
        self._listener.join(20)
        self._process.terminate()


class _Forward(logging.Handler):
    def __init__(self, channel: Channel) -> None:
        super().__init__(logging.WARNING)
        self._channel = channel

    def emit(self, record: logging.LogRecord) -> None:
        self._channel.tell(message=record.getMessage())


def _work(
    task: Callable[..., object],
    channel: Channel,
    arguments: tuple[object, ...],
    may_cut: bool,
    environment: dict[str, str],
) -> None:
    os.environ.update(environment)  # A forked process lacks the passwords that were typed since the first job.
    stop, parent = threading.Event(), multiprocessing.parent_process()
    assert parent is not None

    def wait_for_stop() -> None:
        """Without the app there is no stop button, so its end is a stop too."""
        while parent.is_alive() and not channel.is_asked_to_stop.value:
            parent.join(0.05)
        stop.set()
        if may_cut:
            time.sleep(_GRACE_S)
            os._exit(_CUT)

    threading.Thread(target=wait_for_stop, daemon=True).start()
    logging.getLogger("foodgauge").addHandler(_Forward(channel))
    last: dict[str, object] = {"error": "It failed. The terminal that runs the app says why."}
    try:
        last = {"result": task(channel, stop, *arguments)}
    except InputError as error:
        last = {"error": str(error)}
    except KeyboardInterrupt:
        last = {"is_cancelled": True}
    finally:
        if parent.is_alive():
            channel.news.put(channel.latest | last, timeout=10)
        else:
            channel.news.cancel_join_thread()
