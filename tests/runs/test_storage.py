import resource

import numpy as np
import pytest
import safetensors.numpy

from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.architecture import Architecture
from dqn_tui.config.settings import Settings
from dqn_tui.runs import chunks, files, history_files, metrics, tensorfile, weights
from dqn_tui.runs.directory import Run
from dqn_tui.text.errors import Damaged, UserError

HEADER = weights.Header("Pong", Protocol(), Architecture(actions=6), 123)


@pytest.fixture
def stored(tmp_path):
    tensorfile.write(tmp_path / "w.safetensors", HEADER, {"a": np.arange(6, dtype="f4").reshape(2, 3).T})
    return tmp_path / "w.safetensors"


def test_a_file_comes_back_and_any_safetensors_reader_opens_it(stored):
    assert weights.read(stored).header == HEADER
    assert safetensors.numpy.load_file(stored)["a"].tolist() == [[0, 3], [1, 4], [2, 5]]


def test_every_flipped_byte_and_every_cut_is_found_and_named(stored):
    whole = stored.read_bytes()
    for index in range(len(whole)):
        flipped = whole[:index] + bytes([whole[index] ^ 1]) + whole[index + 1 :]
        for damaged in (flipped, whole[:index]):
            stored.write_bytes(damaged)
            with pytest.raises(UserError, match=r"w\.safetensors") as refusal:
                weights.read(stored)
            assert isinstance(refusal.value, Damaged) or b'"dqn_tui_format":"3"' in damaged


def test_a_newer_format_is_refused_by_name(stored, monkeypatch):
    monkeypatch.setattr(tensorfile, "FORMAT_VERSION", 3)
    tensorfile.write(stored, HEADER, {})
    with pytest.raises(UserError, match=r"w\.safetensors has format version 3 .* upgrade") as refusal:
        weights.read(stored)
    assert not isinstance(refusal.value, Damaged)


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(stored):
    with pytest.raises(OSError), files.replacing(stored) as partial:
        partial.write_text("half")
        raise OSError
    assert weights.read(stored).header == HEADER
    assert list(stored.parent.iterdir()) == [stored]


def test_chunks_come_back_and_only_those_needed_stay(tmp_path):
    rng, store, added = np.random.default_rng(0), chunks.ChunkStore(Run(tmp_path), rows_kept=4), []
    for _ in range(5):
        fields = [((2, 84, 84), "u1"), *((2, kind) for kind in ("u1", "f4", "?", "i4", "f4"))]
        rows = [[rng.integers(9, size=shape).astype(kind) for shape, kind in fields] for _ in range(3)]
        added += rows
        store.add(rows)
        store.flush(also_keep=[])
        store.prune(also_keep=[])
    assert [(chunk.start, chunk.end) for chunk in store.chunks] == [(9, 12), (12, 15)]
    assert len(list((tmp_path / "replay").iterdir())) == 2
    read = chunks.read(tmp_path / "replay", store.chunks[0], Settings(game="Pong"))
    for field, original in zip(read, zip(*added[9:12], strict=True), strict=True):
        np.testing.assert_array_equal(field, np.stack(original), strict=True)


def episode(step):
    return metrics.Episode(step, 0.5, 10, 100)


def test_a_reader_waits_for_the_end_of_a_row_and_passes_over_damage(tmp_path):
    path = tmp_path / "metrics.jsonl"
    writer, reader = history_files.Writer(Run(tmp_path)), metrics.Reader(Run(tmp_path))
    for step in range(3):
        writer.add(episode(step))
    writer.flush()
    Run(tmp_path).metrics_copy.unlink()
    first, second, third = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(first + b"\0\xff rubbish\n" + second + third[:9])
    assert reader.new_rows() == [episode(0), episode(1)]
    with path.open("ab") as file:
        file.write(third[9:])
    assert reader.new_rows() == [episode(2)]


def test_rows_that_the_disk_refuses_are_kept_and_never_torn(tmp_path):
    path = tmp_path / "metrics.jsonl"
    writer, limits = history_files.Writer(Run(tmp_path)), resource.getrlimit(resource.RLIMIT_FSIZE)
    writer.add(episode(0))
    writer.flush()
    writer.add(episode(1))
    resource.setrlimit(resource.RLIMIT_FSIZE, (writer.length + 5, limits[1]))
    try:
        with pytest.raises(OSError):
            writer.flush()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.stat().st_size == writer.length
    writer.flush()
    assert metrics.Reader(Run(tmp_path)).new_rows() == [episode(0), episode(1)]
