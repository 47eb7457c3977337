"""A small web app around a generated predictor. It needs only Python.

python examples/web_app.py 8000
curl 'localhost:8000/?contract=monthly&months=4&monthly_fee=80&autopay=no'
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from generated.churn import predict


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        row = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        try:
            status, answer = 200, {"churn": predict(row)}
        except KeyError as error:
            status, answer = 400, {"error": f"missing column {error}"}
        except ValueError as error:
            status, answer = 400, {"error": str(error)}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


if __name__ == "__main__":
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 8000
    server = HTTPServer(("127.0.0.1", port), Handler)
    print(f"http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
