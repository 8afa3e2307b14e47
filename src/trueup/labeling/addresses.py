"""Server addresses in a standard form, so that a token is sent only to its own server."""

import re
from urllib.parse import urlsplit

from trueup.core.errors import InputError

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def server_url(url: str) -> str:
    """The server's own address, from that of any of its project pages.

    >>> server_url("HTTPS://Labels.example.com:443/projects/7/data?tab=1")
    'https://labels.example.com'
    """
    try:
        parts = urlsplit(url.strip())
        port = parts.port
        usable = parts.scheme in ("http", "https") and parts.hostname and "@" not in parts.netloc
    except ValueError:
        usable = False
    if not usable or not url.strip().isprintable():
        # The address is left out, since what was given may hold a password or be a token.
        raise InputError(
            "A Label Studio address starts with http:// or https:// and holds no login, as in "
            "https://labels.example.com or http://localhost:8080."
        )
    usual = port == {"http": 80, "https": 443}[parts.scheme]
    host = parts.netloc.lower().removesuffix(f":{port}" if usual else "")
    return f"{parts.scheme}://{host}{re.sub(r'/projects(/.*)?$', '', parts.path).rstrip('/')}"


def same_server(one: str, other: str) -> bool:
    """Whether two addresses name the same server."""
    first, second = (
        re.sub(r"//localhost(?=[:/]|$)", "//127.0.0.1", server_url(url)) for url in (one, other)
    )
    return first == second


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in LOOPBACK
