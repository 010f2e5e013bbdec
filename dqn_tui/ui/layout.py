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


class Frame(NamedTuple):
    header: Region
    body: Region
    notices: Region
    keys: Region


class Training(NamedTuple):
    game: Region
    returns: Region
    loss: Region
    average_q: Region
    q_values: Region
    epsilon: Region
    replay: Region


class LargeGame(NamedTuple):
    game: Region
    side: Region
    q_values: Region


class Map(NamedTuple):
    scatter: Region
    game: Region
    q_values: Region


def action_columns(names: Sequence[str], most_rows: int) -> list[Sequence[str]]:
    rows = math.ceil(len(names) / math.ceil(len(names) / most_rows))
    return [names[start : start + rows] for start in range(0, len(names), rows)]


def too_small(width: int, height: int) -> bool:
    return width < LEAST_WIDTH or height < LEAST_HEIGHT


def frame(width: int, height: int) -> Frame:
    width, height = max(width, LEAST_WIDTH), max(height, LEAST_HEIGHT)
    header, notices, keys = (Region(0, y, width, 1) for y in (0, height - 2, height - 1))
    return Frame(header, Region(0, 1, width, height - 3), notices, keys)


def _q_width(columns: Sequence[Sequence[str]]) -> int:
    return 2 + sum(max(map(len, names)) + ACTION_EXTRA + _LEAST_BAR for names in columns)


def game_width(height: int) -> int:
    return round((height - 2) * CELLS_PER_ROW) + 2


def large_game(body: Region, action_names: Sequence[str]) -> LargeGame:
    """The game as large as can be, and beside it, one panel above the Q-values of any actions."""
    columns = action_columns(action_names, max(9, body.height // 2 - 2)) if action_names else []
    side_width = max(_q_width(columns), _SIDE_BY_SIDE, body.width * 2 // 5)
    game, rest = body.split_vertical(min(game_width(body.height), body.width - side_width))
    q_height = max(len(columns[0]) + 2, body.height // 4) if columns else 0
    return LargeGame(game, *rest.split_horizontal(rest.height - q_height))


def map_of_states(body: Region, action_names: Sequence[str]) -> Map:
    columns = action_columns(action_names, 9)
    height = len(columns[0]) + 2
    width = max(_q_width(columns), min(game_width(body.height - height), body.width * 9 // 20))
    scatter, rest = body.split_vertical(-width)
    return Map(scatter, *rest.split_horizontal(-height))


def training(body: Region, action_names: Sequence[str]) -> Training:
    columns = action_columns(action_names, max(body.height // 5, math.ceil(len(action_names) / 3)))
    width, q_width = body.width, _q_width(columns)
    stacked = width - q_width < _SIDE_BY_SIDE
    top, bottom = body.split_horizontal(-max(len(columns[0]) + 2, body.height // 5 + 1, 7 * stacked))

    game, charts = top.split_vertical(min(game_width(top.height), width * 11 // 20))
    returns, learning = charts.split_horizontal(round(top.height * 0.57))
    loss, average_q = learning.split_vertical(learning.width // 2)
    q_values, progress = bottom.split_vertical(max(game.width, q_width))
    if stacked:
        epsilon, replay = progress.split_horizontal(progress.height // 2)
    else:
        epsilon, replay = progress.split_vertical(progress.width // 2)
    return Training(game, returns, loss, average_q, q_values, epsilon, replay)
