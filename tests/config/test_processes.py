import ast
import importlib.util
from pathlib import Path

import pytest

from dqn_tui.config.processes import Process


@pytest.mark.parametrize("process", Process)
def test_a_process_names_a_module_that_can_be_run(process):
    last = ast.parse(Path(importlib.util.find_spec(process.value).origin).read_text()).body[-1]
    assert ast.unparse(last).startswith("if __name__ == '__main__':")
