"""`serve`: the app on one address."""

import asyncio
import logging
import os
import secrets
import socket
import sys
import threading
import webbrowser
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import uvicorn

from foodgauge.core.errors import InputError
from foodgauge.station.loop import stopping_on_signals
from foodgauge.web.access import AccessControl, is_loopback
from foodgauge.web.jobs import preload
from foodgauge.web.pages.site import add_pages
from foodgauge.web.routes import api_of
from foodgauge.web.state import State

_LEAST_TOKEN = 16


def _is_a_fault(record: logging.LogRecord) -> bool:
    """A request that the end of the app has cut short is none."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def serve(
    station_file: Path | None,
    model: Path | None,
    host: str,
    port: int,
    folder: Path,
    scheduler: str | None,
    opens_browser: bool,
) -> None:
    token = os.environ.get("FOODGAUGE_TOKEN")
    if token is not None and len(token) < _LEAST_TOKEN:
        raise InputError(f"FOODGAUGE_TOKEN must have {_LEAST_TOKEN} characters or more. Unset it to have one made.")
    made = None if token or is_loopback(host) else secrets.token_urlsafe(18)
    state = State(folder, station_file, model, scheduler)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError):
        raise InputError(
            f"Can't listen on {host}, port {port}. If the app runs already, use that one; or give --port."
        ) from None
    logging.getLogger("foodgauge").setLevel(logging.ERROR)  # the pages say it all

    preload()
    api = api_of(state)
    add_pages(api, state)

    # asyncio does not do this for such a socket, and then each answer on an open connection waits for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    address = f"http://{name}:{listener.getsockname()[1]}/"
    hint = f"?token={made}" if made else "?token=YOUR_TOKEN" if token else ""
    print(f"foodgauge is at {address}{hint}", file=sys.stderr)
    print(f"It keeps its files in {state.projects.folder}. Ctrl-C ends it.", file=sys.stderr)
    token = token or made
    if opens_browser:
        link = f"{address}?token={quote(token)}" if token else address
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
    guarded = AccessControl(api, host, token)
    # A connection that is closed just as it is used again loses that request, so idle ones are left to the client.
    settings = uvicorn.Config(
        guarded, log_level="warning", ws="none", timeout_keep_alive=3600, timeout_graceful_shutdown=3
    )
    logging.getLogger("uvicorn.error").addFilter(_is_a_fault)
    # uvicorn hears the signal, winds down, and raises it again. By then all that is left to do is to return.
    with stopping_on_signals(threading.Event()), closing(state):
        uvicorn.Server(settings).run([listener])
