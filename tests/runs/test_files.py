import ast
from pathlib import Path

import pytest

import dqn_tui
from dqn_tui.runs import files, history_files, metrics
from dqn_tui.runs.directory import Run


def overwrite(path, reason):
    with files.replacing(path, reason) as partial:
        partial.write_bytes(b"new")


@pytest.mark.parametrize(
    "name", ["checkpoints/best.safetensors", "checkpoints/state-1.ckpt", "metrics.jsonl"]
)
@pytest.mark.parametrize(
    "destroy", [files.remove, overwrite, lambda path, reason: files.cut(path, 0, reason)]
)
def test_weights_and_history_are_set_aside_unless_there_is_a_reason(tmp_path, name, destroy):
    (tmp_path / "checkpoints").mkdir()
    for content, reason in ((b"one", None), (b"two", None), (b"three", files.Reason.ASKED)):
        (tmp_path / name).write_bytes(content)
        destroy(tmp_path / name, reason)
    assert {path.read_bytes() for path in (tmp_path / "set-aside").iterdir()} == {b"one", b"two"}


def test_no_other_module_deletes_renames_or_shortens_a_file():
    found = []
    for path in Path(dqn_tui.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if (
                isinstance(node, ast.Call)
                and isinstance(node.func, ast.Attribute)
                and path.name != "files.py"
            ):
                name, call = node.func.attr, ast.unparse(node.func)
                moves = name == "replace" and len(node.args) == 1 and not node.keywords
                destroys = name in ("unlink", "rmtree", "rmdir", "rename") or moves
                if destroys or call in ("os.remove", "os.replace", "os.truncate", "shutil.move"):
                    found.append(f"{path}:{node.lineno}")
    assert found == []


@pytest.mark.parametrize("victim", ["metrics", "metrics_copy"])
@pytest.mark.parametrize("harmed", [None, b"", b"x"])
def test_a_resume_mends_either_copy_of_the_history_and_sets_aside_what_it_cuts(tmp_path, victim, harmed):
    run, rows = Run(tmp_path), [metrics.Episode(step, 0.5, 10, 100) for step in range(3)]
    writer = history_files.Writer(run)
    for row in rows:
        position = (writer.length, writer.crc32)
        writer.add(row)
        writer.flush()
    path, lines = getattr(run, victim), run.metrics.read_bytes().splitlines(keepends=True)
    path.unlink() if harmed is None else path.write_bytes(harmed and harmed + b"".join(lines)[1:])
    history_files.Writer(run, *position)
    assert run.metrics.read_bytes() == run.metrics_copy.read_bytes() == b"".join(lines[:2])
    assert any(path.read_bytes().endswith(lines[2]) for path in run.set_aside.iterdir())
