"""The app as a user starts it."""

import sys
from contextlib import contextmanager

from servers import Program, free_port


@contextmanager
def served(folder, *arguments, **options):
    """Its address. Nothing may have gone wrong inside it by the end."""
    port, log = free_port(), folder / "app.log"
    command = sys.executable, "-m", "foodgauge", "serve", *arguments, "--port", port, "--folder", folder / "app"
    with log.open("w") as file, Program(*command, port=port, stderr=file, cwd=folder, **options) as app:
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            app.process.terminate()
            app.process.wait(40)
    assert "Traceback" not in log.read_text(), log.read_text()
