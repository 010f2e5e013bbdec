"""Where each panel goes, for a size of terminal and a set of actions."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from textual.geometry import Region

LEAST_WIDTH, LEAST_HEIGHT = 80, 24
CELLS_PER_ROW = 8 / 3  # of a 4:3 picture, in cells that are twice as tall as wide
ACTION_EXTRA = 9  # cells of an action besides its name and its bar: the mark, the value and spaces
_LEAST_BAR = 2
_SIDE_BY_SIDE = 36


class Layout(NamedTuple):
    header: Region
    game: Region
    returns: Region
    loss: Region
    average_q: Region
    q_values: Region
    epsilon: Region
    replay: Region
    notices: Region
    keys: Region


def action_columns(names: Sequence[str], most_rows: int) -> list[Sequence[str]]:
    rows = math.ceil(len(names) / math.ceil(len(names) / most_rows))
    return [names[start : start + rows] for start in range(0, len(names), rows)]


def arrange(width: int, height: int, action_names: Sequence[str]) -> Layout:
    body = Region(0, 1, width, height - 3)
    columns = action_columns(action_names, max(body.height // 5, math.ceil(len(action_names) / 3)))
    q_width = 2 + sum(max(map(len, names)) + ACTION_EXTRA + _LEAST_BAR for names in columns)
    stacked = width - q_width < _SIDE_BY_SIDE
    top, bottom = body.split_horizontal(-max(len(columns[0]) + 2, body.height // 5 + 1, 7 * stacked))

    game, charts = top.split_vertical(min(round((top.height - 2) * CELLS_PER_ROW) + 2, width * 11 // 20))
    returns, learning = charts.split_horizontal(round(top.height * 0.57))
    loss, average_q = learning.split_vertical(learning.width // 2)
    q_values, progress = bottom.split_vertical(max(game.width, q_width))
    if stacked:
        epsilon, replay = progress.split_horizontal(progress.height // 2)
    else:
        epsilon, replay = progress.split_vertical(progress.width // 2)
    header, notices, keys = (Region(0, y, width, 1) for y in (0, height - 2, height - 1))
    return Layout(header, game, returns, loss, average_q, q_values, epsilon, replay, notices, keys)
