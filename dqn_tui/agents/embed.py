"""A t-SNE of the last hidden layer over states that the agent visits, as in the paper's Figure 4."""

import contextlib
import io
import json
import os
import re
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from dqn_tui.agents import loading
from dqn_tui.config import extras, plugins
from dqn_tui.config.streams import Stream
from dqn_tui.runs import packing
from dqn_tui.runs.directory import Run
from dqn_tui.runs.mapping import Failure, Map, News, Progress, Request
from dqn_tui.runs.weights import Weights
from dqn_tui.text.errors import UserError, explain

_STRIDE = 2  # steps between states: neighbours in time are near twins, and would string the map together
_COMPONENTS, _PERPLEXITY, _ITERATIONS = 50, 30, 750
_ANGLE = 0.8  # of Barnes-Hut: a fifth quicker than 0.5, and neighbours are kept as well
_PLAYING_SHARE = 0.6  # of the job's time


def check(agent: Weights) -> None:
    extras.require("sklearn", "The map")
    if agent.header.architecture.network == "linear":
        raise UserError("A linear network has no hidden layer to map; give another agent.")


def embed(agent: Weights, request: Request, report: Callable[[Progress], None]) -> Map:
    check(agent)

    from dqn_tui.agents.player import Player

    player = Player.of_agent(agent)
    player.start(Stream.PLAYER.entropy(request.seed), request.epsilon)
    activations, values, views = [], [], []
    for state in range(request.states):
        for _ in range(_STRIDE):
            view = player.step(request.epsilon)
        activations.append(player.features)
        values.append(max(view.q_values))
        views.append(packing.pack(view))
        if state % 50 == 0:
            activity = f"Playing: {state:,} of {request.states:,} states"
            report(Progress(activity, _PLAYING_SHARE * state / request.states))

    def arranged(fraction: float) -> None:
        report(Progress("Arranging them by t-SNE", _PLAYING_SHARE + (1 - _PLAYING_SHARE) * fraction))

    arranged(0)
    points = _arrange(np.stack(activations), request, arranged)
    positions = [(x, y) for x, y in points.tolist()]
    return Map(agent.header.game, player.action_names, agent.header.step, positions, values, views)


def _arrange(
    activations: NDArray[np.float32], request: Request, report: Callable[[float], None]
) -> NDArray[np.float32]:
    """[N, units] to [N, 2] in the unit square."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE
    from threadpoolctl import threadpool_limits

    class Log(io.StringIO):
        """scikit-learn tells of its progress only by printing."""

        def write(self, text: str) -> int:
            if found := re.search(r"Iteration (\d+):", text):
                report(int(found[1]) / _ITERATIONS)
            return len(text)

    if not np.ptp(activations, axis=0).any():
        raise UserError("The hidden layer is the same in every state, so there is no map; train for longer.")
    pca = PCA(min(_COMPONENTS, *activations.shape), random_state=request.seed)
    tsne = TSNE(
        perplexity=_PERPLEXITY,
        max_iter=_ITERATIONS,
        init="pca" if activations.shape[1] > 1 else "random",
        angle=_ANGLE,
        random_state=request.seed,
        verbose=2,
    )
    with threadpool_limits(request.cores), contextlib.redirect_stdout(Log()):
        points = tsne.fit_transform(pca.fit_transform(activations))
    return np.asarray((points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-9))


def main() -> None:
    """The process that `Mapper` starts."""
    request = msgspec.convert(json.loads(sys.argv[1]), Request)
    pipe = Connection(os.dup(1), readable=False)
    os.dup2(2, 1)  # whatever a library prints must not end up among the messages

    def send(news: News) -> None:
        pipe.send_bytes(msgspec.msgpack.encode(news))

    try:
        run = Run(Path(request.plugin_folder).parent) if request.plugin_folder else None
        agent = loading.read(
            loading.Source(Path(request.path), run), request.game, plugins.read(request.plugins)
        )
        send(embed(agent, request, send))
    except Exception as error:
        send(Failure(explain(error)))


if __name__ == "__main__":
    main()
