"""A package index on loopback that offers one wheel. It can also stand in for a proxy."""

import contextlib
import io
import ssl
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

UV_WHEEL = "uv-9.9-py3-none-any.whl"


def uv_wheel():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as wheel:
        wheel.writestr(zipfile.ZipInfo("uv-9.9.data/scripts/uv"), "#!/bin/sh\n")
    return content.getvalue()


@contextlib.contextmanager
def package_index(certificate=None):
    """The server has ``url``, the ``wheel`` that it sends, and the (path, headers) of its ``requests``."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append((self.path, self.headers))
            server.may_answer.wait()
            page = f'<a href="../../files/{UV_WHEEL}#sha256=0">{UV_WHEEL}</a>'.encode()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(server.wheel if self.path.endswith(".whl") else page)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url = f"http{'s' * bool(certificate)}://127.0.0.1:{server.server_port}"
        server.wheel, server.requests, server.may_answer = uv_wheel(), [], threading.Event()
        server.may_answer.set()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.may_answer.set()
            server.shutdown()
