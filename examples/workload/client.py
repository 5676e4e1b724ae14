#!/usr/bin/env python3
"""The load for server.py. It prints each request's latency, and writes its rate to result.json."""

import argparse
import json
import time
from http.client import HTTPConnection


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--requests", type=int, default=20)
    args = parser.parse_args()

    began = time.monotonic()
    for _ in range(args.requests):
        sent = time.monotonic()
        connection = HTTPConnection("127.0.0.1", args.port)
        connection.request("GET", "/")
        connection.getresponse().read()
        print(f"latency: {1000 * (time.monotonic() - sent):.2f} ms")
    with open("result.json", "w") as result:
        json.dump({"qps": args.requests / (time.monotonic() - began)}, result)


if __name__ == "__main__":
    main()
