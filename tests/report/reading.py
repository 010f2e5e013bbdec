"""Making a report, and reading what it wrote."""

import csv
from pathlib import Path

from tests.harness import call

RUNS = Path("runs")


def content(name, folder=RUNS):
    return list(csv.DictReader((folder / "report" / name).read_text().splitlines()))


def report(*arguments):
    result = call("report", *arguments)
    assert result.returncode == 0, result.stderr
    return " ".join(result.stdout.split())
