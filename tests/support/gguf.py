"""Converts a SmolLM2 instruct model to GGUF, so that tests can run a real chat model on llama.cpp."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import gguf
import httpx
import ml_dtypes
import numpy as np
from filelock import FileLock

from citewell_cli import paths

SMALLEST_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_SOURCE_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def get_gguf_path(repository=SMALLEST_MODEL):
    """Return the cached GGUF file of `repository`, which is downloaded and converted on first use."""
    output_path = paths.get_cache_directory() / "test-models" / repository / "model.gguf"
    output_path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{output_path}.lock"):
        if not output_path.exists():
            with tempfile.TemporaryDirectory() as directory_name:
                directory = Path(directory_name)
                for name in _SOURCE_FILES:
                    download_file(repository, name, directory / name)
                convert_model(directory, directory / "model.gguf")
                Path(shutil.move(directory / "model.gguf", f"{output_path}.part")).replace(output_path)
    return output_path


def download_file(repository, name, output_path):
    url = f"{os.environ.get('HF_ENDPOINT', 'https://huggingface.co')}/{repository}/resolve/main/{name}"
    with (
        httpx.stream("GET", url, follow_redirects=True, timeout=300) as response,
        output_path.open("wb") as file,
    ):
        file.writelines(response.raise_for_status().iter_bytes())


def iter_tensors(path):
    """Yield the name and the array of each bfloat16 tensor in a safetensors file."""
    content = np.memmap(path, np.uint8, "r")
    data_start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    for name, entry in json.loads(content[8:data_start].tobytes()).items():
        if name != "__metadata__":
            start, end = entry["data_offsets"]
            yield (
                name,
                content[data_start + start : data_start + end]
                .view(ml_dtypes.bfloat16)
                .reshape(entry["shape"]),
            )


def convert_model(directory, output_path):
    config, tokenizer, tokenizer_config = (
        json.loads((directory / name).read_text()) for name in _SOURCE_FILES[:3]
    )
    head_counts = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(output_path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(head_counts["q_proj"])
    writer.add_head_count_kv(head_counts["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    vocabulary = tokenizer["model"]["vocab"]
    control_ids = {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if index in control_ids else gguf.TokenType.NORMAL
            for index in range(len(vocabulary))
        ]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer_config["chat_template"])

    tensor_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in iter_tensors(directory / "model.safetensors"):
        if head_count := head_counts.get(name.split(".")[-2]):
            # llama.cpp rotates adjacent pairs of a head's dimensions, and Transformers rotates its two halves.
            tensor = tensor.reshape(head_count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        output_name = tensor_names.get_name(name, try_suffixes=[".weight"])
        writer.add_tensor(output_name, tensor.astype(np.float16 if tensor.ndim == 2 else np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
