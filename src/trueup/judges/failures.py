"""What a failed call means, and what the user can do about it."""

import os
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from trueup.core.errors import TrueupError
from trueup.judges.replies import storable
from trueup.judges.request import Outcome, Request, public_address

UNREACHABLE = "no connection"
TOO_LONG = "too long for the model"
_NO_KEY = re.compile(r"missing.{0,30}(key|credentials)|api.?key.{0,30}(must be set|not valid)")
_NO_QUOTA = re.compile(
    r"insufficient.(quota|credits|balance)|credit balance|spend(ing)? limit|budget.*exceeded"
    r"|exceeded your current quota(?!.*(perminute|retry in))"  # Gemini says this of its rate limit
)
_TOO_LONG = re.compile(r"context.(length|window|size)|prompt is too long|request too large")
_POLICY = re.compile(r"content.(policy|filter|management)|safety system|usage polic")
_NO_CONNECTION = re.compile(r"connection error|cannot connect|connection (refused|attempts)")
_NOISE = re.compile(r"litellm\.\w+: |\w+(Error|Exception): |\w+Exception - ")
_LONGEST_WAIT = 300


def explain(error: Exception, request: Request) -> Outcome:
    for earlier in _chain(error):
        if isinstance(earlier, TrueupError):  # the local provider's, already in the user's terms
            return Outcome.failure("unfit" if str(earlier) == TOO_LONG else "setup", str(earlier))
    name, status = type(error).__name__, getattr(error, "status_code", None) or 500
    whole = " ".join(str(error).split())
    said, lower, model = (
        _scrubbed(_NOISE.sub("", whole), request)[:300],
        whole.lower(),
        request.model,
    )

    def failure(kind: str, cause: str) -> Outcome:
        return Outcome.failure(kind, cause, said, _retry_after(error))

    if status in (401, 403) or (status != 429 and _NO_KEY.search(lower)):
        variable = request.api_key_env or "the provider's variable, such as OPENAI_API_KEY"
        return failure("setup", f"{model} has no key that works. Set one in {variable}.")
    if status == 404 or "provider not provided" in lower:
        return failure(
            "setup",
            f"the model {model!r} was not found. Check `model` (as in openai/gpt-4o-mini) "
            "and `api_base` (which often ends in /v1).",
        )
    if status == 402 or _NO_QUOTA.search(lower):
        return failure("stopped", f"the quota for {model} is used up. Add credit and judge again.")
    if name == "ContextWindowExceededError" or status == 413 or _TOO_LONG.search(lower):
        return failure("unfit", TOO_LONG)
    if name == "ContentPolicyViolationError" or _POLICY.search(lower):
        return failure("unfit", "refused")
    if status == 429:
        return failure("limited", "rate limit")
    if status == 408 or isinstance(error, TimeoutError):
        return failure("lost", "timed out")
    if _NO_CONNECTION.search(lower):
        # A connection that was never made cannot have been billed.
        never = any(
            "Connect" in type(earlier).__name__.removeprefix("APIConn") for earlier in _chain(error)
        )
        return failure("failed", UNREACHABLE) if never else failure("lost", "connection dropped")
    if 400 <= status < 500 and status != 409:
        return failure("invalid", "request rejected")
    return failure("failed", "server error")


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
    return min(max(seconds, 0), _LONGEST_WAIT)


def _scrubbed(text: str, request: Request) -> str:
    """Servers like to quote the key that they turned down."""
    secrets = [
        value
        for name, value in os.environ.items()
        if name == request.api_key_env or re.search("KEY|TOKEN|SECRET|PASSWORD", name)
    ]
    for name, table in request.options.items():
        if name.endswith(("headers", "query")) and isinstance(table, dict):
            secrets += [word for value in table.values() for word in str(value).split()]
    if request.api_base and request.api_base.rstrip("/") != public_address(request.api_base):
        secrets += re.findall(r"(?<=:)[^/@]+(?=@)|(?<==)[^&]+", request.api_base)
    for secret in sorted((s.strip() for s in secrets if len(s) >= 6), key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return storable(text)
