"""What gathers from tiles as a side effect, such as a preview. On a cluster its parts travel with the tile."""

import contextlib
import threading
import uuid
import weakref
from collections.abc import Iterator
from typing import Any

Parts = list[tuple[uuid.UUID, tuple[Any, ...]]]
_originals: weakref.WeakValueDictionary[uuid.UUID, "Collector"] = weakref.WeakValueDictionary()
_lock, _thread = threading.Lock(), threading.local()


class Collector:
    """A subclass reduces a tile to a small part, passes it to ``collect``, and adds it up in ``merge``."""

    def __init__(self) -> None:
        self._key = uuid.uuid4()
        _originals[self._key] = self

    def merge(self, *part: Any) -> None:
        raise NotImplementedError

    def collect(self, *part: Any) -> None:
        if (outbox := getattr(_thread, "outbox", None)) is not None:
            outbox.append((self._key, part))
        else:
            deliver([(self._key, part)])


@contextlib.contextmanager
def held_back() -> Iterator[Parts]:
    """Keep this thread's parts for ``deliver`` in the process that owns the collectors."""
    _thread.outbox = []
    try:
        yield _thread.outbox
    finally:
        _thread.outbox = None


def deliver(parts: Parts) -> None:
    with _lock:
        for key, part in parts:
            _originals[key].merge(*part)
