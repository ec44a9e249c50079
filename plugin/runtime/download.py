"""The two downloads that uv cannot make: itself, and a Python for another computer."""

from __future__ import annotations

import base64
import html
import http.client
import queue
import re
import ssl
import threading
import urllib.request
from collections.abc import Mapping
from typing import Any, Callable
from urllib.parse import unquote, urljoin, urlsplit

from ...jobs.errors import Cancelled, SetupError
from .mirrors import certificate_files, mirror

_DEFAULT_INDEX = "https://pypi.org/simple"
_TIMEOUT_S = 120


def index_url() -> str:
    return mirror() or _DEFAULT_INDEX


def fetch_wheel(name: str, variables: Mapping[str, str], is_cancelled: Callable[[], bool]) -> bytes:
    index = index_url()
    page = f"{index.rstrip('/')}/{name.split('-')[0]}/" + "index.html" * index.startswith("file:")
    listing = fetch(page, variables, is_cancelled).decode(errors="replace")
    link = re.search(rf"""href=["']([^"'#]*{re.escape(name)}[^"'#]*)""", listing)
    if not link:
        raise SetupError(
            f"{_without_login(page)} does not offer {name}. Check pip's index-url setting and the proxy."
        )
    url, parts = urljoin(page, html.unescape(link[1])), urlsplit(page)
    # A link back to the same server needs the same login.
    url = url.replace(f"//{parts.netloc.rpartition('@')[2]}/", f"//{parts.netloc}/", 1)
    return fetch(url, variables, is_cancelled)


def fetch(url: str, variables: Mapping[str, str], is_cancelled: Callable[[], bool]) -> bytes:
    """Waits on another thread, since a silent proxy must not delay Cancel."""
    outcome: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def read() -> None:
        try:
            with _open(url, variables) as reply:
                outcome.put(b"".join(iter(lambda: b"" if is_cancelled() else reply.read(1 << 16), b"")))
        except (OSError, ValueError, http.client.HTTPException) as error:
            outcome.put(error)

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    while reader.is_alive() and not is_cancelled():
        reader.join(0.1)
    if is_cancelled():
        raise Cancelled("Cancelled.")
    content = outcome.get_nowait()
    if isinstance(content, Exception):
        raise SetupError(f"Could not download {_without_login(url)}: {content}.") from content
    return content


def _without_login(url: str) -> str:
    return re.sub(r"//[^/]*@", "//", url)


def _open(url: str, variables: Mapping[str, str]) -> Any:
    context, parts = ssl.create_default_context(), urlsplit(url)
    for file in certificate_files(variables):
        context.load_verify_locations(file)
    chosen = {name[:-6]: value for name, value in variables.items() if name.endswith("_proxy")}
    is_direct = urllib.request.proxy_bypass_environment(parts.hostname or "", chosen)  # type: ignore[attr-defined]
    proxies = {} if is_direct else {**urllib.request.getproxies(), **chosen}
    if proxies.get(parts.scheme, "").startswith("socks"):
        raise ValueError("set-up cannot start through a SOCKS proxy")
    request = urllib.request.Request(_without_login(url), headers={"Accept": "text/html, */*;q=0.1"})
    if parts.username:
        login = base64.b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {login}")
    handlers = urllib.request.ProxyHandler(proxies), urllib.request.HTTPSHandler(context=context)
    return urllib.request.build_opener(*handlers).open(request, timeout=_TIMEOUT_S)
