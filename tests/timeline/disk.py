"""What is on the disk, also at each moment at which a kill could come."""

import zlib

from dqn_tui.runs import files


def contents(folder):
    paths = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {str(path.relative_to(folder)): zlib.crc32(path.read_bytes()) for path in paths}


def at_each_change(monkeypatch, look):
    """Calls `look` before and after each rename, link and deletion."""

    def watched(change):
        def call(*arguments):
            look()
            change(*arguments)
            look()

        return call

    for name in ("move", "remove", "share", "remove_empty"):
        monkeypatch.setattr(files, name, watched(getattr(files, name)))
