"""Write a Llama-shaped model in safetensors as an unquantised GGUF file.

Usage: convert.py FOLDER [OUTPUT]. Without OUTPUT it only checks that it could.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf  # type: ignore[import-not-found, unused-ignore]
import numpy as np  # type: ignore[import-not-found, unused-ignore]

Json = dict[str, Any]


def check(config: Json, tokenizer: Json) -> None:
    """Refuse what this script would convert wrongly."""
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    if (
        config.get("architectures") != ["LlamaForCausalLM"]
        or config.get("rope_scaling")
        or [step["type"] for step in steps] != ["Digits", "ByteLevel"]
    ):
        sys.exit("only the SmolLM2 family can be converted; choose a GGUF repository of this model")


def describe(writer: Any, config: Json) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def add_vocabulary(writer: Any, tokenizer: Json, size: int) -> None:
    tokens = [f"[PAD{i}]" for i in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for text, i in tokenizer["model"]["vocab"].items():
        tokens[i], kinds[i] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)


def tensors(folder: Path) -> Iterator[tuple[str, Any]]:
    """Yield each tensor mapped from its file. NumPy has no bfloat16, so that is uint16."""
    dtypes = {"BF16": np.uint16, "F16": np.float16, "F32": np.float32}
    for path in sorted(folder.glob("*.safetensors")):
        with path.open("rb") as file:
            size = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(size))
        header.pop("__metadata__", None)
        for name, spec in header.items():
            start = 8 + size + spec["data_offsets"][0]
            yield name, np.memmap(path, dtypes[spec["dtype"]], "r", start, tuple(spec["shape"]))


def add_tensors(writer: Any, folder: Path, config: Json) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, data in tensors(folder):
        if heads := rotated.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring rows of a head, not its two halves.
            data = data.reshape(heads, 2, -1, data.shape[-1]).swapaxes(1, 2).reshape(data.shape)
        if data.ndim == 1 and data.dtype == np.uint16:
            data = (data.astype(np.uint32) << 16).view(np.float32)
        elif data.ndim == 1:
            data = data.astype(np.float32)
        kind = gguf.GGMLQuantizationType.BF16 if data.dtype == np.uint16 else None
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), data, raw_dtype=kind)


def main(folder: Path, output: list[str]) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    check(config, tokenizer)
    if not output:
        return
    writer = gguf.GGUFWriter(output[0], "llama")
    describe(writer, config)
    add_vocabulary(writer, tokenizer, config["vocab_size"])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    add_tensors(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
