"""Fitting the width regressor by quantile regression, and exporting it."""

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from crackline.training.muon import Muon
from crackline.training.widths.dataset import STORED_RADIUS, Strips
from crackline.training.widths.network import INPUT_RADIUS, WidthNetwork
from crackline.training.widths.view_pairs import ViewPairs

QUANTILES = (0.05, 0.5, 0.95)
STRIPS_PER_BATCH = 40
PAIRS_PER_BATCH = 16
SINGLE_PROFILES_PER_BATCH = 512
"""Profiles without context. A cross-section that is constant along the crack offers no more than these."""

LEARNING_RATE, WEIGHT_DECAY = 5e-3, 0.03
SMOOTHNESS_WEIGHT = 0.3
SINGLE_PROFILE_WEIGHT = 0.5
CONSISTENCY_WEIGHT = 1.0
AUXILIARY_WEIGHT = 0.1


def train_network(network: WidthNetwork, strips: Strips, pairs: ViewPairs, step_count: int) -> None:
    """Train `network` in place for `step_count` steps."""
    profiles, targets = map(torch.from_numpy, strips)
    pair_profiles, pair_weights = map(torch.from_numpy, pairs)
    intact_indices = targets[..., 4].flatten().nonzero()[:, 0]
    optimizer = Muon(network.parameters(), LEARNING_RATE, WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(step / 50, 1 - step / step_count)
    )
    for _ in range(step_count):
        batch = torch.randint(len(profiles), (STRIPS_PER_BATCH,))
        single = intact_indices[torch.randint(len(intact_indices), (SINGLE_PROFILES_PER_BATCH, 1))]
        strip_loss = compute_loss(network(_augment_profiles(profiles[batch])), targets[batch].float())
        single_loss = compute_loss(
            network(_augment_profiles(profiles.flatten(0, 1)[single])), targets.flatten(0, 1)[single].float()
        )
        pair_batch = torch.randint(len(pair_profiles), (PAIRS_PER_BATCH,))
        pair_outputs = network(_augment_profiles(pair_profiles[pair_batch].flatten(0, 1)))
        pair_loss = compute_consistency_loss(pair_outputs[..., 1], pair_weights[pair_batch].flatten(0, 1))
        # Every real photo counts as processed.
        pair_loss = pair_loss + AUXILIARY_WEIGHT * functional.softplus(-pair_outputs[..., 5]).mean()
        (strip_loss + SINGLE_PROFILE_WEIGHT * single_loss + CONSISTENCY_WEIGHT * pair_loss).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()


def compute_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Return the pinball loss of the width quantiles, plus smoothness and auxiliary terms."""
    width, blur = targets[..., 0], targets[..., 1]
    # Errors are weighted by the strip's predicted width: weighting by the true one would bias the quantiles.
    weights = (1 + outputs[..., 1].detach().mean(1, keepdim=True)).pow(-0.7)
    errors = (width[..., None] - outputs[..., :3]) * weights[..., None]
    quantiles = torch.tensor(QUANTILES)
    loss = torch.maximum(quantiles * errors, (quantiles - 1) * errors).sum(-1).mean()
    if outputs.shape[1] > 1:
        loss = loss + SMOOTHNESS_WEIGHT * errors[..., 1].diff(dim=1).abs().mean()
    return loss + AUXILIARY_WEIGHT * (
        functional.l1_loss(outputs[..., 3], blur) / 2
        + 4 * functional.binary_cross_entropy_with_logits(outputs[..., 4:], targets[..., 2:4])
    )


def compute_consistency_loss(widths: Tensor, weights: Tensor) -> Tensor:
    """Return the log ratio of the widths in consecutive views, which shrinking both does not reduce."""
    segment_widths = (weights @ widths[..., None]).reshape(len(widths) // 2, 2, -1) + 1e-3
    importance = segment_widths.detach().mean(1)
    return (segment_widths.log().diff(dim=1)[:, 0].abs() * importance / (1 + importance)).mean()


def _augment_profiles(profiles: Tensor) -> Tensor:
    """Shift each sequence across the crack, mirror half of them, and vary the contrast slightly."""
    count, station_count, _ = profiles.shape
    max_shift = STORED_RADIUS - INPUT_RADIUS
    shifts = (1.1 * torch.randn(count, 1, 1)).round().clamp(-max_shift, max_shift).long()
    signs = 2 * torch.randint(2, (count, 1, 1)) - 1
    columns = STORED_RADIUS + shifts + signs * torch.arange(-INPUT_RADIUS, INPUT_RADIUS + 1)
    shifted = profiles.float().gather(2, columns.expand(-1, station_count, -1))
    return shifted ** (1 + 0.03 * torch.randn(count, 1, 1))


class _SymmetricNetwork(nn.Module):
    """Averages the outputs for the profiles of one crack and for their mirror images."""

    def __init__(self, network: WidthNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, luminance: Tensor) -> Tensor:
        return self.network.forward(torch.stack([luminance, luminance.flip(-1)])).mean(0)


def export_network(network: WidthNetwork, path: Path) -> None:
    """Write an ONNX file that maps `luminance` (station, sample) to `outputs` (station, 6)."""
    with warnings.catch_warnings(action="ignore"):  # the tracing exporter is deprecated
        torch.onnx.export(
            _SymmetricNetwork(network),
            (torch.ones(100, 2 * INPUT_RADIUS + 1),),
            path,
            input_names=["luminance"],
            output_names=["outputs"],
            dynamic_axes={"luminance": {0: "station"}, "outputs": {0: "station"}},
            opset_version=18,
            dynamo=False,
        )
