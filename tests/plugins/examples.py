"""The plug-ins of `docs/extending.md`, as they are printed there."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/extending.md"
# By the name of the file, which is also the name of its part.
SOURCES = {
    name: source
    for source, name in re.findall(r'^```python\n("""(\w+)\.py: .*?)^```', PAGE.read_text(), re.M | re.S)
}


def write(folder, names=("residual", "quantile", "boltzmann")) -> dict[str, Path]:
    paths = {name: Path(folder) / f"{name}.py" for name in names}
    for name, path in paths.items():
        path.write_text(SOURCES[name])
    return paths
