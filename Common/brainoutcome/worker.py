"""The loop of the child process that stays warm beside Slicer: a JSON request a line in, JSON messages a line out.

A request is {"function": "tissue_fate.predict", "arguments": {...}, "folder": its private temporary folder}, or
{"warm": [modules to import]}. Any number of {"progress", "step"} messages follow a call, then one of {"value"},
{"refused"} (the user's input) or {"failed", "traceback"} (our fault).
"""

import contextlib
import dataclasses
import importlib
import json
import os
import queue
import shutil
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from functools import reduce
from typing import Any, TextIO

import brainoutcome
from brainoutcome import progress
from brainoutcome.errors import InputError

Message = dict[str, Any]


def main() -> None:
    # The pipes move to private descriptors, so that nothing a dependency prints or reads can garble them.
    incoming, outgoing = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests: queue.SimpleQueue[Message] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()

    def send(message: Message) -> None:
        outgoing.write(json.dumps(message, default=_plain) + "\n")
        outgoing.flush()

    while True:
        request = requests.get()
        for module in request.get("warm", ()):
            with contextlib.suppress(Exception):  # the job that needs the module will say what is wrong
                importlib.import_module(module)
        if "function" in request:
            _answer(request, send)


def _answer(request: Message, send: Callable[[Message], None]) -> None:
    from brainoutcome.results import Result

    tempfile.tempdir = request["folder"]  # what a cancelled job leaves is then removed with its folder
    try:
        function: Any = reduce(getattr, request["function"].split("."), brainoutcome)
        with progress.listen(lambda fraction, step: send({"progress": fraction, "step": step})):
            value = function(**request["arguments"])
        send({"value": value.values if isinstance(value, Result) else value})
    except InputError as error:
        send({"refused": str(error)})
    except Exception as error:
        send({"failed": f"{type(error).__name__}: {error}", "traceback": traceback.format_exc()})
    finally:
        tempfile.tempdir = None


def _listen(incoming: TextIO, requests: "queue.SimpleQueue[Message]") -> None:
    """Pass requests on. The pipe closes when Slicer has gone, and then no job or patient data should stay behind."""
    folder = None
    for line in incoming:
        request = json.loads(line)
        folder = request.get("folder", folder)
        requests.put(request)
    if folder:
        shutil.rmtree(folder, ignore_errors=True)
    sys.stderr.flush()
    os._exit(0)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    return vars(value) if dataclasses.is_dataclass(value) else os.fspath(value)
