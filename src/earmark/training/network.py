"""The speaker network of the `builtin` engine, in PyTorch."""

import torch
from torch import Tensor, nn

BANDS = 80
EMBEDDING_SIZE, GATE_WIDTH, ATTENTION_HEADS = 192, 48, 8
#: Log energies more than this far below the clip's level are cut off (about 61 dB).
_DYNAMIC_RANGE = 14.0


def _convolution(inputs: int, outputs: int, size: int, stride: tuple[int, int]) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)
    )


class TimeDelay(nn.Module):
    """A layer over [batch, frames, inputs] that also sees the frames `reach` either side.

    It is a dilated convolution, written as the matrix product that a CPU trains far faster.
    """

    def __init__(self, inputs: int, outputs: int, reach: int = 0) -> None:
        super().__init__()
        self.reach = reach
        self.linear = nn.Linear(3 * inputs if reach else inputs, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        if self.reach:
            padded = nn.functional.pad(x, (0, 0, self.reach, self.reach))
            x = torch.cat([padded[:, : -2 * self.reach], x, padded[:, 2 * self.reach :]], dim=2)
        frames: Tensor = self.norm(self.linear(x.flatten(0, 1))).relu_()
        return frames.view(x.shape[0], -1, self.linear.out_features)


class SpeakerNetwork(nn.Module):
    """Log-mel frames [batch, frames, 80] to embeddings [batch, 192].

    Two-dimensional layers come first: sharing weights along frequency is what lets hours of
    speech, rather than thousands, suffice. They drop to 25 frames a second at once, which is
    where the speed comes from. The input comes twice. Less its overall level, it keeps the
    long-term spectrum, which says much about a speaker in a short clip. Less each band's mean,
    it is the same through any microphone.
    """

    def __init__(self) -> None:
        super().__init__()
        planes, width, pooled = 32, 192, 512
        self.stem = _convolution(2, planes, 5, (2, 2))
        self.shrink = _convolution(planes, planes, 3, (2, 2))
        self.position = nn.Parameter(torch.zeros(planes, 1, BANDS // 4))
        self.residual = nn.Sequential(
            _convolution(planes, planes, 3, (1, 1)),
            nn.ReLU(inplace=True),
            _convolution(planes, planes, 3, (1, 1)),
        )
        self.widen = _convolution(planes, 2 * planes, 3, (1, 2))
        self.collapse = TimeDelay(2 * planes * BANDS // 8, width)
        self.context = nn.ModuleList(TimeDelay(width, width, reach) for reach in (1, 2, 3))
        self.gates = nn.ModuleList(
            nn.Sequential(
                nn.Linear(width, GATE_WIDTH), nn.ReLU(), nn.Linear(GATE_WIDTH, width), nn.Sigmoid()
            )
            for _ in self.context
        )
        self.expand = TimeDelay(width, pooled)
        self.attention = nn.Linear(width, ATTENTION_HEADS, bias=False)
        nn.init.zeros_(self.attention.weight)
        self.head = nn.Sequential(
            nn.BatchNorm1d(2 * pooled),
            nn.Linear(2 * pooled, EMBEDDING_SIZE, bias=False),
            nn.BatchNorm1d(EMBEDDING_SIZE, affine=False),
        )

    def normalise(self, feats: Tensor) -> Tensor:
        level = feats.amax(dim=2, keepdim=True).mean(dim=1, keepdim=True)
        levelled = (feats - level).clamp(min=-_DYNAMIC_RANGE) / 3 + 1.5
        return torch.stack([levelled, levelled - levelled.mean(dim=1, keepdim=True)], dim=3)

    def _local_patterns(self, feats: Tensor) -> Tensor:
        image = self.normalise(feats).permute(0, 3, 1, 2)  # Channels last.
        x = (self.shrink(self.stem(image).relu_()) + self.position).relu_()
        x = self.widen((x + self.residual(x)).relu_()).relu_()
        patterns: Tensor = x.permute(0, 2, 3, 1).flatten(2)
        return patterns

    def _pooled(self, x: Tensor) -> Tensor:
        """Means and deviations over time. Each head weighs the frames for its share of them."""
        weights = self.attention(x).softmax(dim=1).unsqueeze(3)
        frames = self.expand(x).view(x.shape[0], x.shape[1], ATTENTION_HEADS, -1)
        weighted = weights * frames
        mean = weighted.sum(dim=1)
        deviation = ((weighted * frames).sum(dim=1) - mean * mean).clamp(min=1e-4).sqrt()
        return torch.cat([mean.flatten(1), deviation.flatten(1)], dim=1)

    def forward(self, feats: Tensor) -> Tensor:
        x = self.collapse(self._local_patterns(feats))
        for layer, gate in zip(self.context, self.gates, strict=True):
            update = layer(x)
            x = x + update * gate(update.mean(dim=1, keepdim=True))
        embedding: Tensor = self.head(self._pooled(x))
        return embedding
