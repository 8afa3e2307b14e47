"""What a failed call means, and what the user can do about it."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime

from trueup.core.errors import TrueupError
from trueup.judges import keys, models
from trueup.judges.replies import TRUNCATED, storable
from trueup.judges.request import CallResult, Request, public_address

UNREACHABLE = "no connection"
TIMED_OUT = "timed out"
TOO_LONG = "too long for the model"
_NO_KEY = re.compile(r"missing.{0,30}(key|credentials)|api.?key.{0,30}(must be set|not valid)")
_NO_QUOTA = re.compile(
    r"insufficient.(quota|credits|balance)|credit balance|spend(ing)? (limit|cap)|budget.*exceeded"
    r"|credits are depleted|(api|workspace) usage limit|billing hard limit"
    r"|account is not active|key limit exceeded"
    r"|exceeded your current quota(?!.*(perminute|retry in))"  # Gemini says this of its rate limit
)
_NO_CAPACITY = re.compile(r"resource.unavailable|capacity|sufficient resources")
_DAILY = re.compile(r"per.?day|daily|per.?month|monthly")
_GONE = re.compile(r"model.{0,80}(decommissioned|been (deprecated|retired)|end of (its )?life)")
_TOO_LONG = re.compile(r"context.(length|window|size)|(prompt|input) is too long|request too large")
_POLICY = re.compile(r"content.(policy|filter|management)|safety system|usage polic")
_NO_CONNECTION = re.compile(r"connection error|cannot connect|connection (refused|attempts)")
# An error may quote the item, whose words say nothing about the fault.
_QUOTED_ITEM = re.compile(
    r"""(?:input|failed_generation)['"]: ?(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
)
_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_NOISE = re.compile(r"litellm\.\w+: |\w+(Error|Exception): |\w+Exception - ")


def explain(error: Exception, request: Request) -> CallResult:
    for earlier in _chain(error):
        if isinstance(earlier, TrueupError):  # the local provider's, already in the user's terms
            return CallResult.failure(
                "unfit" if str(earlier) == TOO_LONG else "setup", str(earlier)
            )
    name, status = type(error).__name__, getattr(error, "status_code", None) or 500
    whole = " ".join(str(error).split())
    said, lower, model = (
        _scrubbed(_NOISE.sub("", whole), request)[:300],
        _QUOTED_ITEM.sub("", whole).lower(),
        request.model,
    )

    def failure(kind: str, cause: str) -> CallResult:
        return CallResult.failure(kind, cause, said, _retry_after(error))

    if missing := next((e for e in _chain(error) if isinstance(e, ImportError)), None):
        package = "'trueup[vertex]'" if "google" in str(missing) else missing.name
        return CallResult.failure("setup", f"{model} needs a package. Run: pip install {package}")
    if any("certificate verify failed" in str(earlier).lower() for earlier in _chain(error)):
        return failure(
            "setup",
            f"the certificate of {_server(request)} is not trusted. If it is your own or your "
            "company's, set SSL_CERT_FILE to the file of the authority that signed it.",
        )
    if status == 401 or (status != 429 and _NO_KEY.search(lower)):
        return failure("setup", keys.advice(request))
    if status in (404, 410) or "provider not provided" in lower or _GONE.search(lower):
        return failure(
            "setup",
            f"the model {model!r} was not found, or is retired. Check `model` (as in "
            f"openai/gpt-6-luna) and `api_base` (which often ends in /v1).{_retired(request)}",
        )
    if status == 429 and _DAILY.search(lower) and not _TOO_LONG.search(lower):
        return failure(
            "stopped", f"the quota for {model} is used up. Raise it, or judge again when it resets."
        )
    if status == 402 or _NO_QUOTA.search(lower):
        return failure("stopped", f"the quota for {model} is used up. Add credit and judge again.")
    if status == 403:
        return failure("forbidden", "refused")
    if name == "ContextWindowExceededError" or status == 413 or _TOO_LONG.search(lower):
        return failure("unfit", TOO_LONG)
    if name == "ContentPolicyViolationError" or _POLICY.search(lower):
        return failure("unfit", "refused")
    flex = request.cheap or request.options.get("service_tier") == "flex"
    if flex and (status == 503 or (status == 429 and _NO_CAPACITY.search(lower))):
        return failure("crowded", "no capacity at half price")
    if status == 429:
        return failure("limited", "rate limit")
    if status == 408 or isinstance(error, TimeoutError):
        return failure("lost", TIMED_OUT)
    if _NO_CONNECTION.search(lower):
        # A connection that was never made cannot have been billed.
        never = any(
            "Connect" in type(earlier).__name__.removeprefix("APIConn") for earlier in _chain(error)
        )
        return failure("failed", UNREACHABLE) if never else failure("lost", "connection dropped")
    if 400 <= status < 500 and status != 409:
        return failure("invalid", "request rejected")
    busy = status in (502, 503, 504, 529) or "overloaded" in lower
    return failure("busy" if busy else "failed", "server error")


def advice(result: CallResult, request: Request) -> str:
    """Why the run stops at this result, and the fix."""
    model, server, cause = request.model, _server(request), str(result.verdict.cause)
    if result.kind in ("setup", "stopped"):
        return cause
    if result.kind == "forbidden":
        return keys.advice(request)
    if result.kind == "limited":
        return f"the rate limit of {server} lets no call through. Check your quota, or judge later."
    if result.kind == "crowded":
        return f"the half-price tier of {model} has no capacity. Judge later, or without --cheap."
    if cause == UNREACHABLE:
        return f"cannot reach {server}. Check `api_base`, the server and the network."
    if cause == TRUNCATED:
        limit = models.token_limits(request)[1]
        return f"most replies from {model} are truncated, with a limit of {limit:,} tokens."
    if result.kind == "reply":
        return f"no reply from {model} can be read ({cause}). Check the prompt and the model."
    if result.kind in ("invalid", "unfit"):
        fix = f"Check `model`, `options` and the prompt.{_retired(request)}"
        return f"{model} takes no request ({cause}). {fix}"
    return f"every call to {server} fails ({cause}). Check `api_base`, or judge again later."


def _server(request: Request) -> str:
    return public_address(request.api_base) or f"the provider of {request.model}"


def _retired(request: Request) -> str:
    return f" {warning}" if (warning := models.retirement(request)) else ""


def _chain(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _retry_after(error: Exception) -> float:
    """Seconds to wait. The header holds a number or a date."""
    headers = getattr(error, "litellm_response_headers", None) or {}
    given = {name.lower(): str(value) for name, value in headers.items()}.get("retry-after", "")
    seconds = 0.0
    with suppress(ValueError):
        if re.fullmatch(r"[\d.]+", given):
            seconds = float(given)
        else:
            seconds = parsedate_to_datetime(given).timestamp() - time.time()
    return max(seconds, 0)


def _scrubbed(text: str, request: Request) -> str:
    """Servers like to quote the key that they turned down."""
    secrets = [os.environ.get(request.api_key_env or "", "")]
    for name, table in request.options.items():
        if name.endswith(("headers", "query")) and isinstance(table, dict):
            secrets += [word for value in table.values() for word in str(value).split()]
    if request.api_base and request.api_base.rstrip("/") != public_address(request.api_base):
        secrets += re.findall(r"(?<=:)[^/@]+(?=@)|(?<==)[^&]+", request.api_base)
    return without_secrets(text, secrets)


def without_secrets(text: str, known: Sequence[str] = ()) -> str:
    """Text that can be stored, with neither these secrets nor those of the environment."""
    if not text:
        return text
    secrets = [*known, *(os.environ[name] for name in os.environ if _SECRET.search(name))]
    for secret in sorted((s.strip() for s in secrets if len(s) >= 6), key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return storable(text)
