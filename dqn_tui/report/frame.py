"""The histories of runs as one pandas frame."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import compress
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dqn_tui.config.fields import typed
from dqn_tui.config.settings import Settings
from dqn_tui.report import finding
from dqn_tui.runs import labels, lineage, metrics, trained_settings
from dqn_tui.runs.directory import Run
from dqn_tui.text.errors import UserError

_KINDS: dict[Any, str] = {metrics.Episode: "episode", metrics.Train: "train", metrics.Eval: "eval"}
_FIELDS = [name for kind in _KINDS for name in kind.__struct_fields__ if name != "scalars"]
_OBJECTS = ("scores", "protocol")  # the other fields are numbers


def _rows(run: Run) -> pd.DataFrame:
    """A column at a time, which is several times as fast as a row at a time."""
    rows = metrics.Reader(run).new_rows()
    kinds = np.fromiter(map(list(_KINDS).index, map(type, rows)), np.int8, len(rows))
    columns: dict[str, NDArray[Any]] = {
        name: np.full(len(rows), np.nan, object if name in _OBJECTS else float) for name in _FIELDS
    }
    for number, kind in enumerate(_KINDS):
        alike = list(compress(rows, (chosen := kinds == number).tolist()))
        for name in columns.keys() & kind.__struct_fields__:
            columns[name][chosen] = np.fromiter(map(attrgetter(name), alike), columns[name].dtype)
    scalars = {
        place: row.scalars for place, row in enumerate(rows) if type(row) is metrics.Train and row.scalars
    }
    frame = pd.DataFrame({"kind": pd.Categorical.from_codes(kinds, pd.Index(_KINDS.values())), **columns})
    return frame.astype({"step": int}).join(pd.DataFrame(list(scalars.values()), index=list(scalars)))


def _readable(folders: Sequence[Path]) -> Iterator[tuple[Run, Settings]]:
    """A run that was asked for by name must be. One of those in a folder is left out, with a warning."""
    for run in finding.runs_in(folders):
        try:
            trained_settings.check(run, settings := run.settings())
        except UserError as error:
            if run.path in folders:
                raise
            warnings.warn(f"{run} is left out: {error}", stacklevel=4)
        else:
            yield run, settings


def _about(runs: dict[Run, Settings]) -> pd.DataFrame:
    """A row for each run: its names, and the settings that tell it from the others."""
    settings = pd.DataFrame(
        [each.values() | {"plugins": typed("plugins", each.plugins)} for each in runs.values()]
    )
    always = ["game", "preset", "seed"]
    varied = [name for name in settings if name not in always and settings[name].nunique(dropna=False) > 1]
    about = settings[always + varied].assign(
        forked_at=[origin.step if (origin := lineage.origin(run)) else np.nan for run in runs]
    )
    about.insert(0, "run", [str(run) for run in runs])
    about.insert(1, "label", [labels.label(run) for run in runs])
    return about.astype(dict.fromkeys(about.select_dtypes("str"), "category"))


def history(folders: Sequence[Path]) -> pd.DataFrame:
    if not (runs := dict(_readable(folders))):
        raise UserError("None of those runs can be read; the warnings say why.")
    frames = [_rows(run) for run in runs]
    about = _about(runs).take(np.repeat(range(len(runs)), [len(frame) for frame in frames]))
    return about.reset_index(drop=True).join(pd.concat(frames, ignore_index=True), suffixes=("_setting", ""))
