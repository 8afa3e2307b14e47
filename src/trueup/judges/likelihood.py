"""How likely a Hugging Face model finds each allowed answer."""

import re
from collections.abc import Sequence
from typing import Any

import torch
import transformers

from trueup.core.errors import InputError

_BATCH_TOKENS = 2048
_CLOSE = 0.2  # log-odds between the two likeliest answers


class AnswerScorer:
    """A sequence-to-sequence or a causal model. Its own code is never run, nor any pickle."""

    def __init__(self, name: str) -> None:
        transformers.logging.set_verbosity_error()
        safe = {"trust_remote_code": False}
        config = transformers.AutoConfig.from_pretrained(name, **safe)
        self._causal = not config.is_encoder_decoder
        loader = (
            transformers.AutoModelForCausalLM
            if self._causal
            else transformers.AutoModelForSeq2SeqLM
        )
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, **safe)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        precision = "auto" if self._device == "cuda" else torch.float32
        transformers.logging.disable_progress_bar()  # it would fight the run's own bar
        self._model = loader.from_pretrained(name, dtype=precision, use_safetensors=True, **safe)
        self._model.to(self._device).eval()
        # Where the CPU has 16-bit arithmetic, an encoder runs twice as fast in it.
        quick = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        self._rough = quick and self._device == "cpu" and not self._causal
        self._chat = self._causal and bool(self._tokenizer.chat_template)
        positions = getattr(config, "max_position_embeddings", None)
        self._limit = min(filter(None, (positions, self._tokenizer.model_max_length)))

    def encode(self, messages: list[dict[str, str]]) -> list[int]:
        """Token ids. Whatever in a message looks like a special token stays text."""
        if not self._chat:
            text = "\n\n".join(message["content"] for message in messages)
            return self._ids(text + "\nAnswer:" * self._causal, framed=True)
        if messages[0]["role"] == "system":  # not every chat template has that role
            joined = messages[0]["content"] + "\n\n" + messages[1]["content"]
            messages = [{"role": "user", "content": joined}, *messages[2:]]
        gaps = [message | {"content": f"\0{place}\0"} for place, message in enumerate(messages)]
        frame = self._tokenizer.apply_chat_template(
            gaps, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
        ids: list[int] = []
        for place, piece in enumerate(re.split("\0([0-9]+)\0", frame)):
            if place % 2:
                ids += self._ids(messages[int(piece)]["content"])
            else:
                ids += self._tokenizer.encode(piece, add_special_tokens=False)
        return ids

    def fits(self, prompt: list[int], answers: Sequence[str]) -> bool:
        room = max(map(len, self._endings(answers))) if self._causal else 0
        return bool(len(prompt) + room <= self._limit)

    def batch_size(self, longest: int) -> int:
        return max(1, _BATCH_TOKENS // longest)

    def score(self, prompts: list[list[int]], answers: Sequence[str]) -> list[list[float]]:
        """For each prompt, the log of each answer's share of their joint likelihood."""
        endings = self._endings(answers)
        rows = self._score(prompts, endings, rough=self._rough)
        # Rounding depends on the batch and the CPU, so it is never left to decide a verdict.
        close = [i for i, row in enumerate(rows) if max(row) - sorted(row)[-2] < _CLOSE]
        if self._rough and close:
            exact = self._score([prompts[i] for i in close], endings, rough=False)
            for index, row in zip(close, exact, strict=True):
                rows[index] = row
        return rows

    def _score(
        self, prompts: list[list[int]], endings: list[list[int]], *, rough: bool
    ) -> list[list[float]]:
        with torch.inference_mode():
            step = self._continue(prompts) if self._causal else self._decode(prompts, rough)
            # Answers that differ only in their last token, such as yes and no, share one pass.
            passes = {stem: step(list(stem)) for stem in {tuple(end[:-1]) for end in endings}}
            scores = [passes[tuple(end[:-1])][:, range(len(end)), end].sum(1) for end in endings]
            rows: list[list[float]] = torch.stack(scores, 1).log_softmax(1).tolist()
        return rows

    def _endings(self, answers: Sequence[str]) -> list[list[int]]:
        lead = " " if self._causal and not self._chat else ""
        endings = [self._ids(lead + answer) for answer in answers]
        if len(set(map(tuple, endings))) < len(endings):
            raise InputError(f"this model cannot tell {list(answers)} apart. Use plain words.")
        # An answer that begins another ("no", "no idea") must be seen to end.
        if any(a != b and a == b[: len(a)] for a in endings for b in endings):
            stop = self._ids("\n") if lead else [self._tokenizer.eos_token_id]
            return [ending + stop for ending in endings]
        return endings

    def _decode(self, prompts: list[list[int]], rough: bool) -> Any:
        ids, mask = self._padded(prompts)
        with torch.autocast("cpu", torch.bfloat16, enabled=rough):
            read = self._model.get_encoder()(input_ids=ids, attention_mask=mask)

        def step(stem: list[int]) -> Any:
            labels, _ = self._padded([[*stem, 0]] * len(prompts))  # the model shifts them right
            out = self._model(
                encoder_outputs=read, attention_mask=mask, labels=labels, use_cache=False
            )
            return out.logits.float().log_softmax(-1)

        return step

    def _continue(self, prompts: list[list[int]]) -> Any:
        def step(stem: list[int]) -> Any:
            ids, mask = self._padded([prompt + stem for prompt in prompts])
            kept = len(stem) + 1
            out = self._model(
                input_ids=ids,
                attention_mask=mask,
                position_ids=(mask.cumsum(1) - 1).clamp(min=0),
                logits_to_keep=kept,
                use_cache=False,
            )
            return out.logits[:, -kept:].float().log_softmax(-1)

        return step

    def _padded(self, rows: list[list[int]]) -> tuple[Any, Any]:
        """Causal rows end together, since their last tokens are the ones scored."""
        side = "left" if self._causal else "right"
        tensors = [torch.tensor(row, device=self._device) for row in rows]
        ids = torch.nn.utils.rnn.pad_sequence(tensors, True, -1, side)
        return ids.clamp(min=0), (ids >= 0).long()

    def _ids(self, text: str, *, framed: bool = False) -> list[int]:
        ids: list[int] = self._tokenizer.encode(
            text, add_special_tokens=framed, split_special_tokens=True
        )
        return ids
