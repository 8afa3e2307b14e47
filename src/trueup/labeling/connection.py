"""Which server to use, and which token may be sent to it."""

import os
from pathlib import Path

from trueup.core.errors import InputError, TrueupError
from trueup.labeling.addresses import same_server, server_url
from trueup.labeling.bridge import Bridge
from trueup.labeling.studio_files import StudioFiles


def has_server(folder: Path, url: str | None = None) -> bool:
    """Whether one is named, or the study's own is running."""
    return bool(
        url or os.environ.get("LABEL_STUDIO_URL", "").strip() or StudioFiles(folder).running()
    )


def connect(folder: Path, url: str | None = None, token: str | None = None) -> Bridge:
    """A bridge to `url`, else to LABEL_STUDIO_URL, else to the study's own in `folder`.

    The studio's token goes only to that studio, while it runs. LABEL_STUDIO_API_KEY goes only to
    LABEL_STUDIO_URL or, where that is not set, to the server given as `url`.
    """
    files = StudioFiles(folder)
    team_url = os.environ.get("LABEL_STUDIO_URL", "").strip()
    url = url or team_url
    own = files.running()
    if own and (not url or any(same_server(url, address) for address in own)):
        token = token or files.credentials().token
        return Bridge(own.url, token, public_url=own.public_url, local=True)
    if not url:
        start = "Start it with `trueup studio` in another terminal"
        if files.last_address():
            raise TrueupError(f"This study's Label Studio is not running. {start}.")
        raise InputError(
            f"There is no Label Studio to use yet. {start}, or give your team's with --url and "
            "LABEL_STUDIO_API_KEY. For a sheet, run `trueup push --sheet FILE` and then "
            "`trueup pull FILE`."
        )
    url = server_url(url)
    if not token and team_url and not same_server(url, team_url):
        raise InputError(
            f"LABEL_STUDIO_API_KEY belongs to LABEL_STUDIO_URL, {server_url(team_url)}, so it was "
            f"not sent to {url}. Set both variables for the server that you mean."
        )
    if not (token := token or os.environ.get("LABEL_STUDIO_API_KEY")):
        raise InputError(
            f"There is no token for {url}. Copy one from Account & Settings in Label Studio into "
            "LABEL_STUDIO_API_KEY or, if that is this study's own, start it with `trueup studio`."
        )
    return Bridge(url, token)
