"""The model that writes prompts and names kinds of failure, and the key that it is sent."""

from trueup.core.errors import InputError
from trueup.judges import Meter
from trueup.judges.writer import Writer
from trueup.study.settings import JudgeSettings
from trueup.study.workspace import Workspace

_ROUTING = (
    *("headers", "query", "version", "endpoint", "_url", "_base", "region_name", "_location"),
    *("project", "organization", "profile_name", "timeout"),
)
_FOR_VERDICTS = ("max_tokens", "max_completion_tokens", "logprobs", "top_logprobs", "stop")


def find_writer(
    study: Workspace, judge: JudgeSettings | None, model: str | None, meter: Meter
) -> Writer:
    """[writer] in trueup.toml, or else the judge's own model. `model` overrides either.

    As for a further judge, another provider's model inherits neither the address nor the key.
    """
    if own := study.settings.writer:
        base = JudgeSettings(**own.model_dump())
    else:
        base = judge or JudgeSettings()
    chosen = base.overridden(JudgeSettings(model=model)) if model else base
    if not chosen.model:
        raise InputError(
            "No model is set up to write. Name one with --model, or under [writer] in trueup.toml."
        )
    options = {k: v for k, v in chosen.options.items() if own or k not in _FOR_VERDICTS}
    if base.model not in (None, chosen.model):  # prices and settings belong to the other model
        same = str(base.model).partition("/")[0] == chosen.model.partition("/")[0]
        options = {k: v for k, v in options.items() if same and k.endswith(_ROUTING)}
    return Writer(chosen.model, chosen.api_base, chosen.api_key_env, options, study.cache, meter)
