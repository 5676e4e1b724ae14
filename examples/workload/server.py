#!/usr/bin/env python3
"""A server to profile on any board. It loads, warms up, answers requests, and writes its totals after Ctrl-C."""

import argparse
import json
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

from nvtx_demo import Nvtx


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--load-seconds", type=float, default=1)
    parser.add_argument("--save-seconds", type=float, default=0, help="how long writing totals.json takes")
    args = parser.parse_args()
    nvtx, answered = Nvtx(), []

    def infer():
        with nvtx.range("infer"):
            time.sleep(0.01)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            infer()
            answered.append(self.path)
            self.send_response(204)
            self.end_headers()

    with nvtx.range("load model"):
        time.sleep(args.load_seconds)
    for _ in range(5):
        infer()
    server = HTTPServer(("127.0.0.1", args.port), Handler)
    try:
        print(f"listening on {args.port}")
        server.serve_forever()
    except KeyboardInterrupt:
        time.sleep(args.save_seconds)
        with open("totals.json", "w") as totals:
            json.dump({"answered": len(answered)}, totals)


if __name__ == "__main__":
    main()
