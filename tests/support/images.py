"""Small images, and a loopback server for them."""

import threading
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO

from PIL import Image


def picture(colour="red", size=(40, 30), format="PNG"):
    Image.new("RGB", size, colour).save(data := BytesIO(), format)
    return data.getvalue()


def base64(data):
    return b64encode(data).decode()


def uri(data, type="image/png"):
    return f"data:{type};base64,{base64(data)}"


def chat(*blocks):
    return [{"role": "user", "content": [{"type": "text", "text": "Look"}, *blocks]}]


def block(url):
    return {"type": "image_url", "image_url": {"url": url}}


@contextmanager
def serving(pages):
    """Each path has bytes, or a URL to redirect to. `asked` lists the requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            page = pages.get(self.path)
            self.send_response({bytes: 200, str: 302}.get(type(page), 404))
            if isinstance(page, str):
                self.send_header("Location", page)
            self.end_headers()
            self.wfile.write(page if isinstance(page, bytes) else b"")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.host = [], f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
