"""A decoder of the Llama family, with the inputs and outputs that Optimum gives one."""

import torch
from torch import Tensor, nn

# The sizes of SmolLM2-135M.
LAYERS, WIDTH, HIDDEN, VOCABULARY = 30, 576, 1536, 49152
HEADS, KEY_HEADS, HEAD_SIZE = 9, 3, 64


class Norm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Parameter(1 + 0.05 * torch.randn(WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        return self.scale * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5))


def _heads(x: Tensor, count: int) -> Tensor:
    return x.view(x.shape[0], x.shape[1], count, HEAD_SIZE).transpose(1, 2)


def _rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    half = HEAD_SIZE // 2
    return x * cos + torch.cat([-x[..., half:], x[..., :half]], -1) * sin


def _for_each_head(x: Tensor) -> Tensor:
    batch, length = x.shape[0], x.shape[2]
    copies = x[:, :, None].expand(batch, KEY_HEADS, HEADS // KEY_HEADS, length, HEAD_SIZE)
    return copies.reshape(batch, HEADS, length, HEAD_SIZE)


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.hidden_norm = Norm(), Norm()
        self.query, self.mix = (nn.Linear(WIDTH, WIDTH, False) for _ in range(2))
        self.key, self.value = (nn.Linear(WIDTH, KEY_HEADS * HEAD_SIZE, False) for _ in range(2))
        self.gate, self.up = (nn.Linear(WIDTH, HIDDEN, False) for _ in range(2))
        self.down = nn.Linear(HIDDEN, WIDTH, False)

    def forward(
        self, x: Tensor, keys: Tensor, values: Tensor, mask: Tensor, cos: Tensor, sin: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        y = self.attention_norm(x)
        queries = _rotate(_heads(self.query(y), HEADS), cos, sin)
        keys = torch.cat([keys, _rotate(_heads(self.key(y), KEY_HEADS), cos, sin)], 2)
        values = torch.cat([values, _heads(self.value(y), KEY_HEADS)], 2)
        scores = queries @ _for_each_head(keys).transpose(2, 3) * HEAD_SIZE**-0.5 + mask
        attended = (scores.softmax(-1) @ _for_each_head(values)).transpose(1, 2)
        x = x + self.mix(attended.reshape(x.shape[0], x.shape[1], WIDTH))
        y = self.hidden_norm(x)
        return x + self.down(nn.functional.silu(self.gate(y)) * self.up(y)), keys, values


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.norm, self.head = Norm(), nn.Linear(WIDTH, VOCABULARY, False)
        self.rates = 1e5 ** (-torch.arange(0, HEAD_SIZE, 2).repeat(2) / HEAD_SIZE)

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, position_ids: Tensor, *past: Tensor
    ) -> tuple[Tensor, ...]:
        """`past` holds the keys and then the values of each layer. So does the result's tail."""
        angles = position_ids[:, None, :, None].float() * self.rates
        cos, sin = angles.cos(), angles.sin()
        is_earlier = torch.arange(attention_mask.shape[1]) <= position_ids[:, None, :, None]
        is_seen = is_earlier & attention_mask[:, None, None, :].bool()
        mask = torch.where(is_seen, 0.0, torch.finfo(torch.float32).min)
        x, present = self.embedding(input_ids), []
        for layer, keys, values in zip(self.layers, past[::2], past[1::2], strict=True):
            x, keys, values = layer(x, keys, values, mask, cos, sin)
            present += [keys, values]
        return self.head(self.norm(x)), *present
