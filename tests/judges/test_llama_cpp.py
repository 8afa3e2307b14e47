"""A real model behind llama.cpp's OpenAI-compatible server."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import httpx
import pytest
from support import need
from support.judging import BAD, verdicts

from trueup.judges import Example, Judge

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def write_gguf(path):
    import gguf
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    def read(name):
        return json.loads(Path(hf_hub_download(MODEL, name)).read_text(encoding="utf-8"))

    config, tokenizer = read("config.json"), read("tokenizer.json")
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    out = gguf.GGUFWriter(path, "llama")
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(heads["q_proj"])
    out.add_head_count_kv(heads["k_proj"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens, kinds = sorted(ids, key=ids.get), gguf.TokenType
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([kinds.CONTROL if token in special else kinds.NORMAL for token in tokens])
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_chat_template(read("tokenizer_config.json")["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(hf_hub_download(MODEL, "model.safetensors")).items():
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary halves
            tensor = tensor.view(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        values = tensor.half() if tensor.ndim > 1 else tensor.float()
        out.add_tensor(names.get_name(name, try_suffixes=[".weight"]), values.numpy())
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


@pytest.fixture
def server(tmp_path):
    need(shutil.which("llama-server"), "llama.cpp's llama-server")
    need(find_spec("gguf") and find_spec("transformers"), "gguf and the local extra")
    write_gguf(model := tmp_path / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    command = ["llama-server", "-m", model, "--host", "127.0.0.1", "--port", port]
    with subprocess.Popen([*command, "-c", "2048", "-np", "1", "-t", "1"]) as process:
        try:
            url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 120
            while True:
                assert process.poll() is None and time.monotonic() < deadline
                with suppress(httpx.TransportError):
                    if httpx.get(f"{url}/health", trust_env=False).is_success:
                        break
                time.sleep(0.2)
            yield f"{url}/v1"
        finally:
            process.kill()
            model.unlink()


@pytest.mark.real
@pytest.mark.slow
def test_a_real_server_gives_a_verdict_and_a_probability_and_cuts_no_item(server, cache):
    examples = [
        Example({"text": "The bread was stale."}, "yes", "Stale bread."),
        Example({"text": "The cake was lovely."}, "no", "Lovely cake."),
    ]
    judge = Judge(BAD, "openai/small", "", ("text",), server, examples=examples)
    short, long = verdicts(judge, ["The soup was cold.", "The soup was cold. " * 900], cache)
    assert short.answer in BAD.answers, short
    assert short.reason and short.probabilities, short
    assert 0.5 <= short.probabilities[short.answer] < 1
    assert (long.answer, long.cause) == (None, "too long for the model")
