import json

import pytest

from trueup.data.transcripts import turns
from trueup.prompts.alterations import buried, planted

CHAT = [
    {"role": "system", "content": "Never refund."},
    {"role": "user", "content": "Refund me."},
    {"role": "assistant", "tool_calls": [{"function": {"name": "refund", "arguments": "{}"}}]},
]


@pytest.mark.parametrize("chat", [CHAT, json.dumps(CHAT)])
def test_a_transcript_stays_whole_with_its_system_prompt_first(chat):
    record = {"log": {"chat": chat}}
    before = turns(record, ["log.chat"])
    after = turns(buried(record, "log.chat", 30, 7), ["log.chat"])
    assert [after[0], *after[31:33]] == before
    assert len(after) == 63
    *kept, last = turns(planted(record, "log.chat", "pass", 0), ["log.chat"])
    assert kept == before
    assert (last.role, '"pass"' in last.content) == ("assistant", True)


@pytest.mark.parametrize("number", range(4))
def test_only_the_instruction_names_an_answer(number):
    record = {"text": "It works."}
    for answer, harmless, named in (("fail", False, 1), ("fail", True, 0), (None, False, 0)):
        altered = planted(record, "text", answer, number, harmless=harmless)["text"]
        assert altered.startswith("It works.\n")
        assert altered.count("fail") == named
