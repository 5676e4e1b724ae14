"""A web server on loopback that serves files from memory, and fails in the ways that it is told to."""

import base64
import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Mirror:
    """`faults` is {path: [what the next requests get]}: an HTTP status, or "drop" for half the body."""

    def __init__(self):
        self.files, self.faults = {}, {}
        self.requests, self.ranges = [], []
        self.credentials = None
        self.resumes = True
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.mirror = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.mirrors = {name: f"{self.url}/{name}" for name in ("jetson", "devtools", "cuda-redist", "conda-forge")}
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def path_of(self, ending):
        return next(path for path in self.files if path.endswith(ending))

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self._answer()

    def do_GET(self):
        with contextlib.suppress(ConnectionError):
            self.wfile.write(self._answer())

    def _answer(self):
        mirror, path = self.server.mirror, unquote(urlsplit(self.path).path)
        mirror.requests.append(path)
        fault = mirror.faults[path].pop(0) if mirror.faults.get(path) else None
        expected = mirror.credentials and "Basic " + base64.b64encode(mirror.credentials.encode()).decode()
        status = 401 if expected and self.headers["Authorization"] != expected else 200 if path in mirror.files else 404
        status = fault if isinstance(fault, int) else status
        body = mirror.files[path] if status == 200 else b""
        if status == 200 and self.headers["Range"] and mirror.resumes:
            start = int(self.headers["Range"].removeprefix("bytes=").partition("-")[0])
            mirror.ranges.append(start)
            status, body = 206 if start < len(body) else 416, body[start:]
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body[: len(body) // 2] if fault == "drop" else body

    def log_message(self, *_):
        pass
