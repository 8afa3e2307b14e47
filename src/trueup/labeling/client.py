"""The few Label Studio calls that trueup makes, with errors that give the fix and hide tokens."""

import json
import ssl
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError
from label_studio_sdk.core.parse_error import ParsingError
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from trueup.core.errors import InputError, TrueupError
from trueup.labeling.addresses import is_loopback, server_url
from trueup.labeling.form import KEY

T = TypeVar("T")

_PAGE = 200  # tasks that a server lists well within a proxy's timeout
_WHERE = "Copy a token from Account & Settings in Label Studio into LABEL_STUDIO_API_KEY."


class Unanswered(TrueupError):
    """A call that got no clear answer. It may still have taken effect."""


class Gone(TrueupError):
    """What the call named is not on the server."""


class TooLarge(TrueupError):
    """The server, or a proxy in front of it, refused a request for its size."""


class Listed(NamedTuple):
    id: int
    key: str | None  # None for a task that trueup did not make
    annotators: int
    work: dict[str, Any]  # its times and annotations, as in a JSON export, and `draft_exists`


class Client:
    def __init__(self, url: str, token: str, timeout: float, patience: float, local: bool) -> None:
        self.url, self._token, self.patience = server_url(url), token.strip(), patience
        if not (self._token.isascii() and self._token.isprintable() and self._token):
            raise InputError(f"The Label Studio token is empty or has stray characters. {_WHERE}")
        # Neither a redirect nor a proxy meant for the internet may carry the token elsewhere.
        proxied = not (local or is_loopback(self.url))
        self._http = httpx.Client(
            timeout=timeout, follow_redirects=False, trust_env=proxied, verify=_trusted(self.url)
        )
        with self._explained():
            # The SDK would repeat an import that failed late, and so duplicate its tasks.
            self._sdk = LabelStudio(
                base_url=self.url,
                api_key=self._token,
                httpx_client=self._http,
                timeout=timeout,
                max_retries=0,
            )

    def close(self) -> None:
        self._http.close()

    def projects(self, marker: str) -> list[int]:
        """The projects that carry `marker`, oldest first."""
        shown = {"include": "id,description,label_config", "page_size": 100}

        def listed() -> list[Any]:
            pages = self._sdk.projects.list(**shown)
            if pages.items is None:
                raise self._not_label_studio()
            return list(pages)

        try:
            found = self._again(listed)
        except (Gone, TypeError):  # the SDK fails on JSON of another shape
            raise self._not_label_studio() from None
        return sorted(p.id for p in found if marker in f"{p.description} {p.label_config}")

    def users(self) -> dict[str, str]:
        """Each user's email address by their number. Empty if this token may not list them."""
        try:
            users = self._again(self._sdk.users.list)
        except (InputError, Gone):
            return {}
        return {str(user.id): user.email for user in users if getattr(user, "email", None)}

    def create_project(self, **settings: object) -> None:
        with self._explained():
            self._sdk.projects.create(**settings)

    def tasks(self, project: int) -> list[Listed]:
        """A project's tasks, oldest first, without their text and images.

        An export would send those too, and leave a copy of them on the server.
        """
        found = self._listed(project, _as_json, "all", omit="data")
        keys = {id: _key(task.get("meta")) for id, task in found.items()}
        if None in keys.values():  # imported by hand, or pushed by trueup 0.2
            keys |= self._listed(
                project, lambda task: _key(task.data), "task_only", include="id,data"
            )
        return [Listed(id, keys[id], t.get("overlap") or 1, t) for id, t in sorted(found.items())]

    def _listed(
        self, project: int, kept: Callable[[Any], T], fields: str, **query: str
    ) -> dict[int, T]:
        """What is `kept` of each task, by its id."""
        options = {"page_size": _PAGE, "request_options": {"additional_query_parameters": query}}

        def listed() -> dict[int, T]:
            tasks = self._sdk.tasks.list(project=project, fields=fields, **options)
            return {task.id: kept(task) for task in tasks}

        return self._again(listed)

    def import_tasks(self, project: int, tasks: list[dict[str, Any]]) -> bool:
        """Whether the tasks are in. Some servers import them later, in the background."""
        with self._explained():
            reply = self._sdk.projects.import_tasks(project, request=tasks)
        return bool(reply.task_count == len(tasks))

    def want_annotators(self, task: int, count: int) -> None:
        # One that has its first label counts as finished until it is told otherwise.
        self._again(lambda: self._sdk.tasks.update(task, overlap=count, is_labeled=False))

    def delete_task(self, task: int) -> None:
        self._again(lambda: self._sdk.tasks.delete(task))

    def delete_unanswered(self, project: int, tasks: list[int]) -> None:
        """The server itself tests them, so an answer that has just come is not deleted."""
        test = {"filter": "filter:tasks:total_annotations", "operator": "equal", "value": 0}
        which: dict[str, Any] = {
            "filters": {"conjunction": "and", "items": [test | {"type": "Number"}]},
            "selected_items": {"all": False, "included": tasks},
        }
        if tasks:  # the server takes none for all
            self._again(
                lambda: self._sdk.actions.create(id="delete_tasks", project=project, **which)
            )

    def _again(self, call: Callable[[], T]) -> T:
        """Make a call that is safe to repeat, and retry during a restart or a database lock."""
        retrying = Retrying(
            retry=retry_if_exception_type(Unanswered),
            wait=wait_exponential(0.25, max=2),
            stop=stop_after_delay(self.patience),
            reraise=True,
        )
        return retrying(self._explained()(call))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        # `from None` throughout: the originals hold request headers.
        try:
            yield
        except ApiError as error:
            raise self._refusal(error.status_code or 0, error.body) from None
        except httpx.HTTPError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise self._untrusted(str(error)) from None
            raise self._unanswered(self._clean(str(error) or type(error).__name__)) from None
        except (json.JSONDecodeError, ParsingError):
            raise self._unanswered("its reply could not be read") from None

    def _refusal(self, status: int, body: object) -> TrueupError:
        if status in (408, 429) or status >= 500:
            return self._unanswered(f"HTTP {status}")
        if 300 <= status < 400:
            return InputError(
                f"{self.url} redirects elsewhere. Give the address at which your browser shows "
                "Label Studio, with https:// if it has that."
            )
        if status == 413:
            return TooLarge(
                f"{self.url} refused a request as too large (HTTP 413), though it held only one "
                "task. Raise the limit of the proxy in front of Label Studio (in nginx, "
                "client_max_body_size), then push again."
            )
        if status == 404:
            return Gone(
                f"The project or one of its tasks was just deleted from {self.url}. Run the "
                "command again."
            )
        if status < 300 and str(body).startswith(("{", "[")):
            return self._unanswered("its reply was cut short")
        if not isinstance(body, dict):
            return self._not_label_studio()
        said = self._clean(str(body.get("validation_errors") or body.get("detail") or body))
        if status == 401 and "legacy" in said:
            return InputError(
                f"{self.url} does not accept legacy tokens. Put a personal access token, from "
                "Account & Settings in Label Studio, in LABEL_STUDIO_API_KEY."
            )
        if status in (401, 403):
            return InputError(f"{self.url} refused the token ({said.rstrip('.')}). {_WHERE}")
        return TrueupError(f"{self.url} refused the request (HTTP {status}): {said}")

    def _unanswered(self, cause: str) -> Unanswered:
        return Unanswered(
            f"Label Studio at {self.url} did not answer ({cause}). Check that it is running, "
            "then run the command again: nothing is lost or duplicated."
        )

    def _untrusted(self, error: str) -> InputError:
        cause = error.partition("verify failed: ")[2].partition(" (_ssl")[0].rstrip(".")
        return InputError(
            f"The HTTPS certificate of {self.url} is not trusted ({cause or 'no cause given'}). "
            "If your company issued it, set SSL_CERT_FILE to the issuer's certificate (a PEM file)."
        )

    def _not_label_studio(self) -> InputError:
        return InputError(
            f"{self.url} does not answer as Label Studio does. Give the server's address, "
            "such as https://labels.example.com, with no page after it."
        )

    def _clean(self, text: str) -> str:
        return " ".join(text.replace(self._token, "[token]").split())[:300]


def _trusted(url: str) -> ssl.SSLContext | bool:
    """The certificates to trust. SSL_CERT_FILE applies even where proxy settings are ignored."""
    try:
        return httpx.create_ssl_context() if url.startswith("https:") else True
    except OSError as error:
        raise InputError(
            f"SSL_CERT_FILE cannot be read ({error.strerror}). Point it at a PEM file, or unset it."
        ) from None


def _as_json(task: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):  # the SDK's types differ from the server's
        return task.model_dump(mode="json")


def _key(holder: dict[str, object] | None) -> str | None:
    return key if isinstance(key := (holder or {}).get(KEY), str) else None
