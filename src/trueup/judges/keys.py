"""Which key a call is sent with. A provider's key goes only to that provider's own addresses."""

import os
from urllib.parse import urlsplit

from trueup.judges.models import provider
from trueup.judges.request import Request

NO_KEY = "none"  # with no key at all, LiteLLM would take one from the environment
_GOOGLE = "GOOGLE_APPLICATION_CREDENTIALS"
_AZURE = ("azure.com", "azure.us", "azure.cn", "api.cognitive.microsoft.com")
_DOMAINS = {
    "openai": ("openai.com",),
    "azure": _AZURE,
    "azure_ai": _AZURE,
    "anthropic": ("anthropic.com",),
    "gemini": ("googleapis.com",),
    "vertex_ai": ("googleapis.com",),
    "bedrock": ("amazonaws.com", "api.aws"),
    "databricks": ("databricks.com", "azuredatabricks.net"),
    "deepseek": ("deepseek.com",),
    "groq": ("groq.com",),
    "mistral": ("mistral.ai",),
    "ollama": ("ollama.com",),
    "ollama_chat": ("ollama.com",),
    "openrouter": ("openrouter.ai",),
    "xai": ("x.ai",),
}
# These have no address but the user's, so their variable was set for it.
_SELF_HOSTED = ("hosted_vllm", "litellm_proxy", "lm_studio", "llamafile", "openai_like")


def key(request: Request) -> str | None:
    """None leaves it to LiteLLM, which reads the provider's own variable."""
    if request.api_key_env == _GOOGLE:
        return None
    if request.api_key_env:
        return os.environ.get(request.api_key_env, "").strip()
    if _at_own_address(request):
        return None
    if (name := provider(request)) in _SELF_HOSTED:
        return os.environ.get(f"{name.upper()}_API_KEY", "").strip() or NO_KEY
    return NO_KEY


def refusal(request: Request) -> str | None:
    """Why no call may be made. LiteLLM signs each Vertex call, whatever key it is given."""
    if _provider(request) != "vertex_ai" or request.api_key_env == _GOOGLE:
        return None
    if _at_own_address(request):
        return None
    return (
        f"{request.model} would send your Google token to an address that is not Google's. If you "
        f'trust it, add `api_key_env = "{_GOOGLE}"` to the judge. If not, remove `api_base`.'
    )


def _provider(request: Request) -> str:
    name = provider(request)
    return "vertex_ai" if name.startswith("vertex_ai") else name


def _at_own_address(request: Request) -> bool:
    given = [
        value
        for option, value in request.options.items()
        if option.endswith(("endpoint", "_url", "_base"))
    ]
    hosts = [urlsplit(str(address)).hostname for address in (request.api_base, *given) if address]
    own = tuple(f".{domain}" for domain in _DOMAINS.get(_provider(request), ()))
    return all(f".{host}".endswith(own) for host in hosts)


def advice(request: Request) -> str:
    """What to do when the key is refused."""
    if not request.api_key_env and key(request) == NO_KEY:
        return (
            f"{request.model} has no key that works. An `api_base` of your own is sent a key "
            "only if `api_key_env` names its variable: add that to the judge."
        )
    variable = request.api_key_env or "the provider's variable, such as OPENAI_API_KEY"
    return f"{request.model} has no key that works. Set one in {variable}."
