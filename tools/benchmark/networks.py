"""The benchmark's models in PyTorch, with seeded random weights, and inputs for them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from . import detector, diffusion
from .cases import DETECTOR, DIFFUSION, MATMUL, MATMUL_SIZE, Array

TOKENS = 128


class MatMul(nn.Module):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return a @ b


class Bert(nn.Module):
    """BERT-base. It builds the mask itself: the library's way reads it back, which stalls a GPU."""

    def __init__(self) -> None:
        from transformers import BertConfig, BertModel

        super().__init__()
        self.bert = BertModel(BertConfig(attn_implementation="sdpa"), add_pooling_layer=False)

    def forward(self, attention_mask: Tensor, input_ids: Tensor, token_type_ids: Tensor) -> Any:
        hidden = self.bert.embeddings(input_ids=input_ids, token_type_ids=token_type_ids)
        padding = 1 - attention_mask[:, None, None, :].to(hidden.dtype)
        return self.bert.encoder(hidden, attention_mask=padding * torch.finfo(hidden.dtype).min)[0]


class WhisperEncoder(nn.Module):
    def __init__(self) -> None:
        from transformers import WhisperConfig
        from transformers.models.whisper import modeling_whisper

        super().__init__()
        # The default sizes are those of whisper-tiny.
        self.encoder = modeling_whisper.WhisperEncoder(WhisperConfig(attn_implementation="sdpa"))

    def forward(self, features: Tensor) -> Any:
        return self.encoder(features)[0]


def build(name: str) -> nn.Module:
    """The arguments of its `forward` are its inputs, in alphabetical order."""
    torch.manual_seed(0)
    written_here: dict[str, type[nn.Module]] = {
        MATMUL: MatMul,
        "bert_base": Bert,
        "whisper_encoder": WhisperEncoder,
        DETECTOR: detector.Detector,
        DIFFUSION: diffusion.DiffusionDecoder,
    }
    if name in written_here:
        model = written_here[name]()
    elif name == "vit_b16":
        import timm

        model = timm.create_model("vit_base_patch16_224")
    else:
        import torchvision

        model = torchvision.models.get_model(name)
    model.eval().requires_grad_(False)
    # Biases start as zeros and scales as ones, which would hide a runtime that skips them.
    for parameter in model.parameters():
        if parameter.dim() == 1:
            parameter += 0.05 * torch.randn_like(parameter)
    return model


def inputs(name: str, batch: int, seed: int = 0) -> dict[str, Array]:
    random = np.random.default_rng(seed)

    def normal(*shape: int) -> Array:
        return random.standard_normal(shape, np.float32)

    if name == MATMUL:
        # Rounded, so that both precisions multiply the same numbers.
        size = (MATMUL_SIZE, MATMUL_SIZE)
        return {key: normal(*size).astype(np.float16).astype(np.float32) for key in "ab"}
    if name == "bert_base":
        lengths = random.integers(TOKENS // 2, TOKENS, (batch, 1))
        return {
            "attention_mask": (np.arange(TOKENS) < lengths).astype(np.int64),
            "input_ids": random.integers(1000, 30000, (batch, TOKENS)),
            "token_type_ids": random.integers(0, 2, (batch, TOKENS)),
        }
    if name == "whisper_encoder":
        return {"features": normal(batch, 80, 3000)}
    if name == DIFFUSION:
        return {"latent": normal(batch, *diffusion.LATENT_SHAPE)}
    side = detector.SIDE if name == DETECTOR else 224
    blocks = normal(batch, 3, 4, 4).repeat(side // 4, 2).repeat(side // 4, 3)
    return {"image": blocks + normal(batch, 3, side, side) / 2}


def calibrate(name: str, model: nn.Module) -> None:
    """Gives each BatchNorm real statistics. Without them the signal dies out or explodes."""
    norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d)]
    if not norms:
        return
    for norm in norms:
        norm.momentum = 1.0
        norm.train()
    model(*map(torch.from_numpy, inputs(name, 8, seed=1).values()))
    model.eval()


def fold_batch_norms(module: nn.Module) -> None:
    """Folds each BatchNorm into the convolution that is declared just before it."""
    children = list(module.named_children())
    for (conv_name, conv), (norm_name, norm) in zip(children, children[1:], strict=False):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            setattr(module, conv_name, nn.utils.fuse_conv_bn_eval(conv, norm))
            setattr(module, norm_name, nn.Identity())
    for child in module.children():
        fold_batch_norms(child)
