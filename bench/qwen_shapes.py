#!/usr/bin/env python3
"""Writes GGUF files with random weights, in the shapes and types of the listed Qwen3 models.

    bench/qwen_shapes.py FOLDER

They take as long to run as the real ones, and write nonsense. Every token is about as likely as
any other, so with a temperature they never repeat themselves and never stop.
"""

import argparse
import random
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from pathlib import Path

VOCABULARY = 151_936
HEAD_SIZE = 128
KV_HEADS = 8
ALIGNMENT = 32
TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>"
    "{% endfor %}<|im_start|>assistant\n"
)


@dataclass(frozen=True)
class Kind:
    """A GGML type. A block is random bytes between `before` and `after`, which hold its scales."""

    number: int
    weights: int
    before: bytes
    random_bytes: int
    after: bytes = b""


F32 = Kind(0, 1, struct.pack("<f", 0.01), 0)
Q8_0 = Kind(8, 32, struct.pack("<e", 3e-4), 32)
Q4_K = Kind(12, 256, struct.pack("<ee", 1e-4, 7.5e-4), 140)
Q6_K = Kind(14, 256, b"", 208, struct.pack("<e", 1e-4))


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    feed_width: int
    heads: int
    usual: Kind
    finer: Kind


SHAPES = {
    "Qwen3-4B-Q4_K_M": Shape(36, 2560, 9728, 32, Q4_K, Q6_K),
    "Qwen3-1.7B-Q8_0": Shape(28, 2048, 6144, 16, Q8_0, Q8_0),
}

Value = int | float | str | list[int] | list[str]


def tensors(shape: Shape) -> Iterator[tuple[str, list[int], Kind]]:
    """Each tensor's name, its sizes from the innermost, and its type."""
    width = shape.width
    yield "token_embd", [width, VOCABULARY], shape.finer
    yield "output_norm", [width], F32
    eighth = shape.layers // 8
    for layer in range(shape.layers):
        # These are the layers in which llama.cpp's Q4_K_M spends more bits.
        is_finer = layer < eighth or layer >= 7 * shape.layers // 8 or (layer - eighth) % 3 == 2
        mixed = shape.finer if is_finer else shape.usual
        for name, sizes, kind in (
            ("attn_norm", [width], F32),
            ("attn_q", [width, shape.heads * HEAD_SIZE], shape.usual),
            ("attn_q_norm", [HEAD_SIZE], F32),
            ("attn_k", [width, KV_HEADS * HEAD_SIZE], shape.usual),
            ("attn_k_norm", [HEAD_SIZE], F32),
            ("attn_v", [width, KV_HEADS * HEAD_SIZE], mixed),
            ("attn_output", [shape.heads * HEAD_SIZE, width], shape.usual),
            ("ffn_norm", [width], F32),
            ("ffn_gate", [width, shape.feed_width], shape.usual),
            ("ffn_up", [width, shape.feed_width], shape.usual),
            ("ffn_down", [shape.feed_width, width], mixed),
        ):
            yield f"blk.{layer}.{name}", sizes, kind


def metadata(shape: Shape) -> dict[str, Value]:
    # Byte-level BPE spells printable bytes as themselves, and the others from U+0100 upwards.
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    tokens = [chr(code) for code in [*printable, *range(256, 512 - len(printable))]]
    tokens += ["<|im_start|>", "<|im_end|>", "th"]
    tokens += [f"w{number}" for number in range(VOCABULARY - len(tokens))]
    return {
        "general.architecture": "qwen3",
        "qwen3.block_count": shape.layers,
        "qwen3.context_length": 40_960,
        "qwen3.embedding_length": shape.width,
        "qwen3.feed_forward_length": shape.feed_width,
        "qwen3.attention.head_count": shape.heads,
        "qwen3.attention.head_count_kv": KV_HEADS,
        "qwen3.attention.key_length": HEAD_SIZE,
        "qwen3.attention.value_length": HEAD_SIZE,
        "qwen3.attention.layer_norm_rms_epsilon": 1e-6,
        "qwen3.rope.freq_base": 1e6,
        "tokenizer.chat_template": TEMPLATE,
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "qwen2",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": [3 if token.startswith("<|") else 1 for token in tokens],
        "tokenizer.ggml.merges": ["t h"],
        "tokenizer.ggml.eos_token_id": tokens.index("<|im_end|>"),
    }


def text(value: str) -> bytes:
    return struct.pack("<Q", len(value.encode())) + value.encode()


def typed(value: Value) -> bytes:
    if isinstance(value, list):
        items = (text(item) if isinstance(item, str) else struct.pack("<i", item) for item in value)
        item_type = 8 if isinstance(value[0], str) else 5
        return struct.pack("<IIQ", 9, item_type, len(value)) + b"".join(items)
    if isinstance(value, str):
        return struct.pack("<I", 8) + text(value)
    if isinstance(value, float):
        return struct.pack("<If", 6, value)
    return struct.pack("<II", 4, value)


def data(sizes: list[int], kind: Kind) -> bytes:
    """A tensor's bytes, which repeat one run of random blocks."""
    run = [kind.before + random.randbytes(kind.random_bytes) + kind.after for _ in range(1009)]
    whole, rest = divmod(prod(sizes) // kind.weights, len(run))
    return b"".join(run) * whole + b"".join(run[:rest])


def write(path: Path, shape: Shape) -> None:
    keys = metadata(shape)
    listed = list(tensors(shape))
    header = b"GGUF" + struct.pack("<IQQ", 3, len(listed), len(keys))
    header += b"".join(text(key) + typed(value) for key, value in keys.items())
    offset = 0
    for name, sizes, kind in listed:
        header += text(f"{name}.weight")
        header += struct.pack(f"<I{len(sizes)}QIQ", len(sizes), *sizes, kind.number, offset)
        block_bytes = len(kind.before) + kind.random_bytes + len(kind.after)
        # Every tensor of these shapes is a multiple of the alignment.
        offset += prod(sizes) // kind.weights * block_bytes
    with path.open("wb") as file:
        file.write(header + bytes(-len(header) % ALIGNMENT))
        for _, sizes, kind in listed:
            file.write(data(sizes, kind))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    random.seed(1)
    for name, shape in SHAPES.items():
        write(folder / f"{name}.gguf", shape)


if __name__ == "__main__":
    main()
