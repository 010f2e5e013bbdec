import asyncio
from pathlib import Path

from dqn_tui.sweeps import grid
from dqn_tui.sweeps.directory import Outcomes, Overview, Row, Sweep
from dqn_tui.ui.apps.sweep import SweepScreen
from tests.ui import scene


class StillSweep(Sweep):
    def __init__(self, path=Path("ablation")):
        super().__init__(path)
        cells = grid.cells({"steps": 10**7}, grid.ablation() | {"seed": [0, 1]})
        self.rows = (
            Row(cells[0], "DONE", 10**7, score=316.8),
            Row(cells[1], "FAILED", problem="[red]Memory[/] ran out."),
            Row(cells[2], "SCORING", 10**7, score=8.1),
            Row(cells[3], "TRAINING", 4_200_000, 9800, 2.5),
            Row(cells[4], "COMPILING", 50_000),
            *(Row(cell, "QUEUED") for cell in cells[5:]),
        )

    def overview(self):
        return Overview(not self.stop_file.exists(), False, self.rows, Outcomes())


def test_snapshot(screenshot):
    app = SweepScreen(StillSweep(), "blocks")
    assert scene.picture(app, keys=["down"]) == screenshot


def test_the_table_scrolls_and_quitting_asks_first(tmp_path):
    sweep = StillSweep(tmp_path)

    async def script(press):
        text = await press()
        assert "1 of 40 done · 3 running · 1 failed · 9,800 steps/s" in text and "[red]Memory[/]" in text
        text = await press("end", "down")
        assert ">SpaceInvaders-nature-no-replay-no-target-network-1" in text and "DONE" not in text
        assert "Save and stop" in await press("q")
        await press("escape", "enter")
        assert not sweep.stop_file.exists()
        await press("q", "enter")
        while press.app.return_code is None:
            await asyncio.sleep(0.05)
        assert sweep.stop_file.exists()

    scene.drive(SweepScreen(sweep, "blocks"), script, (120, 24))
