"""llama.cpp's own `llama-bench`, on a model of the same sizes. Runs in a worker."""

import json
import subprocess
from pathlib import Path

import gguf
import numpy as np

from ..cases import Case, Record
from ..language_models import EPSILON, ROPE_BASE, SIZES, RandomWeights


def _write_model(case: Case, path: Path) -> None:
    s, random, partial = SIZES[case.model], RandomWeights(), path.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    writer.add_block_count(s.layers)
    writer.add_context_length(s.room)
    writer.add_embedding_length(s.width)
    writer.add_feed_forward_length(s.hidden)
    writer.add_head_count(s.heads)
    writer.add_head_count_kv(s.groups)
    writer.add_layer_norm_rms_eps(EPSILON)
    writer.add_rope_dimension_count(s.head_size)
    writer.add_rope_freq_base(ROPE_BASE)
    writer.add_vocab_size(s.vocabulary)
    writer.add_tokenizer_model("none")

    def add_matrix(name: str, outputs: int, inputs: int) -> None:
        if case.precision == "f16":
            writer.add_tensor(f"{name}.weight", random.halves((outputs, inputs), inputs**-0.5))
            return
        codes, scales = random.blocks(outputs, inputs)
        blocks = np.concatenate([scales[..., None].view(np.uint8), codes], -1).reshape(outputs, -1)
        writer.add_tensor(f"{name}.weight", blocks, raw_dtype=gguf.GGMLQuantizationType.Q4_0)

    add_matrix("token_embd", s.vocabulary, s.width)
    writer.add_tensor("output_norm.weight", np.ones(s.width, np.float32))
    shared = s.groups * s.head_size
    rows = {"attn_q": s.width, "attn_k": shared, "attn_v": shared, "attn_output": s.width}
    for layer in range(s.layers):
        for name in ("attn_norm", "ffn_norm"):
            writer.add_tensor(f"blk.{layer}.{name}.weight", np.ones(s.width, np.float32))
        for name, outputs in {**rows, "ffn_gate": s.hidden, "ffn_up": s.hidden}.items():
            add_matrix(f"blk.{layer}.{name}", outputs, s.width)
        add_matrix(f"blk.{layer}.ffn_down", s.width, s.hidden)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(path)


def _milliseconds(row: Record) -> float:
    return float(np.median(row["samples_ns"]) / 1e6 / max(row["n_gen"], 1))


def measure(case: Case, program: str) -> Record:
    """A record for the prompt, then one for a token at each depth."""
    sizes, path = SIZES[case.model], case.language_folder / "model.gguf"
    if not path.exists():
        _write_model(case, path)

    def bench(*arguments: object) -> list[Record]:
        command = [program, "-m", path, "-ngl", 99, "-fa", 1, "-o", "json", *arguments]
        process = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if process.returncode != 0:
            raise RuntimeError(f"{program} failed: {process.stderr[-500:]}")
        return list(json.loads(process.stdout))

    rows = bench("-p", sizes.prompt, "-n", 0)
    rows += bench("-p", 0, "-n", sizes.steps, "-d", ",".join(map(str, sizes.depths)))
    return {
        "mode": rows[0]["backends"],
        "version": str(rows[0]["build_number"]),
        "device": rows[0]["gpu_info"] or rows[0]["cpu_info"],
        "tasks": [{"milliseconds": _milliseconds(row)} for row in rows],
    }
