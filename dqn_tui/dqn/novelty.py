"""The two measures of novelty of Badia et al. 2020: within the game so far, and over all of training."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

EMBEDDING, NEIGHBOURS = 32, 10
_CLUSTER_DISTANCE, _KERNEL_EPSILON, _PSEUDO_COUNT, _MOST_SIMILARITY = 0.008, 1e-4, 0.001, 8


def small_network(outputs: int) -> nn.Sequential:
    """[N, 1, 84, 84] to [N, outputs], at an eighth of the paper's network's cost."""
    return nn.Sequential(
        nn.Conv2d(1, 16, kernel_size=8, stride=4),
        nn.ReLU(),
        nn.Conv2d(16, 32, kernel_size=4, stride=2),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(32 * 9 * 9, outputs),
    )


class RunningMoments(nn.Module):
    """The mean and variance of all batches so far, and later of about the last `horizon` batches."""

    def __init__(self, horizon: int, *shape: int) -> None:
        super().__init__()
        self.horizon, self.count = horizon, nn.Buffer(torch.zeros(()))
        self.mean, self.variance = nn.Buffer(torch.zeros(shape)), nn.Buffer(torch.zeros(shape))

    @torch.no_grad()
    def add(self, batch: Tensor) -> None:
        """Only in training mode."""
        if self.training:
            share = 1 / self.count.add_(1).clamp_(max=self.horizon)
            mean = self.mean.lerp(batch.mean(0), share)
            self.variance.add_((mean - self.mean).square()).lerp_((batch - mean).square().mean(0), share)
            self.mean.copy_(mean)

    def standardise(self, batch: Tensor, least_deviation: float) -> Tensor:
        return (batch - self.mean) / self.variance.sqrt().clamp(min=least_deviation)


def episodic_novelty(distances: Tensor, mean_distance: Tensor) -> Tensor:
    """Squared distances to the nearest screens of the game, [N, k], to [N]. An absent one is infinite."""
    scaled = (distances / mean_distance.clamp(min=1e-12) - _CLUSTER_DISTANCE).clamp(min=0)
    similarity = (_KERNEL_EPSILON / (scaled + _KERNEL_EPSILON)).sum(1).sqrt() + _PSEUDO_COUNT
    return (similarity <= _MOST_SIMILARITY) / similarity


class Episodic(nn.Module):
    """How unlike the game so far a screen is, in an embedding that keeps what the actions change."""

    def __init__(self, actions: int, games: int, capacity: int) -> None:
        super().__init__()
        self.embedding = small_network(EMBEDDING)
        self.classifier = nn.Sequential(nn.Linear(2 * EMBEDDING, 128), nn.ReLU(), nn.Linear(128, actions))
        self.distance = RunningMoments(1000)
        # Games start anew on a resume, so their memories are not saved.
        self.memory = nn.Buffer(torch.zeros(games, capacity, EMBEDDING), persistent=False)
        self.square_norms = nn.Buffer(torch.zeros(games, capacity), persistent=False)
        self.lengths = nn.Buffer(torch.zeros(games, dtype=torch.int64), persistent=False)

    def forward(
        self, screens: Tensor, actions: Tensor, next_screens: Tensor, new_games: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The novelty of each next screen [N], and the loss [] of telling the action that led to it."""
        before, after = self.embedding(torch.cat([screens, next_screens])).chunk(2)
        losses = F.cross_entropy(self.classifier(torch.cat([before, after], 1)), actions, reduction="none")
        return self.visit(after.detach(), new_games), (losses * ~new_games).mean()

    def visit(self, embeddings: Tensor, new_games: Tensor) -> Tensor:
        """Compare each embedding with its game's memory, and then add it."""
        self.lengths.masked_fill_(new_games, 0)
        # A GPU needs fixed shapes. A CPU would spend most of a round on the slots that are empty.
        used = max(NEIGHBOURS, int(self.lengths.numpy().max())) if self.lengths.is_cpu else None
        memory, square_norms = self.memory[:, :used], self.square_norms[:, :used]
        own = embeddings.square().sum(1, keepdim=True)
        distances = (square_norms + own - 2 * (memory @ embeddings[:, :, None]).squeeze(2)).clamp(min=0)
        filled = torch.arange(distances.shape[1], device=own.device) < self.lengths[:, None]
        nearest = distances.where(filled, torch.inf).topk(NEIGHBOURS, largest=False).values

        found = nearest.isfinite()
        mean = nearest.where(found, 0).sum() / found.sum().clamp(min=1)
        self.distance.add(mean.where(found.any(), self.distance.mean)[None])

        slots = (self.lengths % self.memory.shape[1])[:, None]
        self.memory.scatter_(1, slots[:, :, None].expand(-1, 1, EMBEDDING), embeddings[:, None])
        self.square_norms.scatter_(1, slots, own)
        self.lengths.add_(1)
        return episodic_novelty(nearest, self.distance.mean) * ~new_games


class Lifelong(nn.Module):
    """Random network distillation (Burda et al. 2019): a screen is new if a predictor is bad at it."""

    def __init__(self) -> None:
        super().__init__()
        self.predictor, self.target = small_network(128), small_network(128).requires_grad_(False)
        self.error = RunningMoments(1000)

    def forward(self, screens: Tensor) -> tuple[Tensor, Tensor]:
        """1 plus the squared error in standard deviations from its mean, [N]; and the predictor's loss []."""
        errors = (self.predictor(screens) - self.target(screens)).square().sum(1)
        self.error.add(errors)
        return 1 + self.error.standardise(errors.detach(), 1e-8), errors.mean()
