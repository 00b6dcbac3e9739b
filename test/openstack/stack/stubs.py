"""Stands in for Glance and Neutron, which Nova needs and unmoor never calls.

Every image exists, and no network does.
"""

import json
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def image(image_id):
    return {
        "id": image_id, "name": "image", "status": "active", "visibility": "public", "size": 1,
        "disk_format": "raw", "container_format": "bare", "min_disk": 0, "min_ram": 0,
    }


class Stubs(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        match self.path.split("?")[0].strip("/").split("/"):
            case ["v2", "schemas", "image"]:
                body = {"name": "image", "properties": {key: {} for key in image("")}, "additionalProperties": {}}
            case ["v2", "images"]:
                body = image(str(uuid.uuid4()))
            case ["v2", "images", image_id]:
                body = image(image_id)
            case ["v2.0", collection]:
                body = {collection.replace("-", "_"): []}
            case _:
                return self.send_error(404)
        data = json.dumps(body).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_DELETE = answer


ThreadingHTTPServer(("127.0.0.1", 9292), Stubs).serve_forever()
