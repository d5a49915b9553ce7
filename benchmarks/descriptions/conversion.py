"""Fetches the model by name, and converts it to 8 bits for llama.cpp."""

import ctypes
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def fetched(folder: Path, name: str) -> Path:
    if not (folder / name).exists():
        hf_hub_download(MODEL, name, local_dir=folder)
    return folder / name


def tool_prompt(folder: Path) -> str:
    """The system prompt that the model's card prescribes, with `{{ tools }}` in it."""
    card = fetched(folder, "README.md").read_text(encoding="utf-8")
    found = re.search(r'system_prompt = Template\("""(.*?)"""\)', card, re.DOTALL)
    if found is None:
        raise SystemExit(f"The card of {MODEL} no longer has a prompt for tools.")
    return found[1]


def converted(folder: Path) -> Path:
    small = folder / "q8_0.gguf"
    if not small.exists():
        whole, unfinished = folder / "bf16.gguf", folder / "unfinished.gguf"
        _write(folder, whole)
        settings = llama_cpp.llama_model_quantize_default_params()
        settings.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0
        if llama_cpp.llama_model_quantize(
            bytes(whole), bytes(unfinished), ctypes.byref(settings)
        ):
            raise SystemExit(f"llama.cpp could not quantize {whole}.")
        whole.unlink()
        unfinished.rename(small)
    return small


def _write(folder: Path, target: Path) -> None:
    config = json.loads(fetched(folder, "config.json").read_bytes())
    heads, layers = config["num_attention_heads"], config["num_hidden_layers"]
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    _add_tokenizer(writer, json.loads(fetched(folder, "tokenizer.json").read_bytes()))
    writer.add_eos_token_id(config["eos_token_id"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for name, bits in _tensors(fetched(folder, "model.safetensors")):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring rows; these pair the halves of each head.
            halves = bits.reshape(heads, 2, -1, bits.shape[1])
            bits = halves.swapaxes(1, 2).reshape(bits.shape)
        name = names.get_name(name, try_suffixes=(".weight",))
        if bits.ndim == 1:
            writer.add_tensor(name, (bits.astype("<u4") << 16).view("<f4"))
        else:
            writer.add_tensor(name, bits, raw_dtype=gguf.GGMLQuantizationType.BF16)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer: Any, tokenizer: dict[str, Any]) -> None:
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {added["content"] for added in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [kinds.CONTROL if token in special else kinds.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])


def _tensors(path: Path) -> Iterator[tuple[str, Any]]:
    """Each bfloat16 tensor as its bits, since numpy has no such type."""
    content = numpy.memmap(path, mode="r")
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    for name, tensor in json.loads(content[8:start].tobytes()).items():
        if name != "__metadata__":
            first, end = (start + offset for offset in tensor["data_offsets"])
            yield name, content[first:end].view("<u2").reshape(tensor["shape"])
