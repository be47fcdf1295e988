"""Muon (Jordan et al., 2024) for convolutions; torch's own takes only matrices."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ADAM_STEP_RMS = 0.2


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum for weights that mix channels, and AdamW at the same rate for the rest."""

    def __init__(self, parameters: Iterable[nn.Parameter], lr: float, weight_decay: float) -> None:
        weights = list(parameters)
        mixing = [weight for weight in weights if _is_channel_mixing(weight)]
        others = [weight for weight in weights if not _is_channel_mixing(weight)]
        super().__init__(
            [{"params": mixing}, {"params": others}], lr, weight_decay=weight_decay, foreach=True
        )

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        for weight in group["params"]:
            state = self.state[weight]
            if not state:
                state |= {"momentum": torch.zeros_like(weight), "step": torch.zeros(())}
            state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
            direction = _orthogonalize_matrix(weight.grad.lerp(state["momentum"], MOMENTUM).flatten(1))
            rate = group["lr"] * ADAM_STEP_RMS * max(direction.shape) ** 0.5
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(direction.reshape(weight.shape), alpha=rate)
            weight.grad = None  # AdamW skips a weight without a gradient
        return super().step(closure)


def _is_channel_mixing(weight: Tensor) -> bool:
    return weight.ndim > 1 and min(weight.shape[:2]) > 1


def _orthogonalize_matrix(matrix: Tensor) -> Tensor:
    """Bring all singular values near 1 by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalize_matrix(matrix.T).T
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
