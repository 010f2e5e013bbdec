"""Checking what a part's method gave, so that a mistake is told with the part's own file and line."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch import Tensor

from dqn_tui.text.errors import UserError


def check_shapes(
    method: Callable[..., Any], result: Any, *shapes: Sequence[int | None], learned: bool = False
) -> tuple[Any, ...]:
    """What a part's `method` gave, as a tuple, if it has these shapes. None stands for any size.

    With `learned`, the first tensor must also have a gradient.
    """
    results = tuple(result) if isinstance(result, tuple | list) else (result,)
    if len(results) != len(shapes) or not all(
        _has_shape(*pair) for pair in zip(results, shapes, strict=True)
    ):
        given = " and ".join(_spell(x.shape) if hasattr(x, "shape") else type(x).__name__ for x in results)
        raise fault(method, f"gave {given}, and must give {' and '.join(map(_spell, shapes))}")
    if learned and not results[0].requires_grad:
        raise fault(method, "gave a loss that does not depend on any weight")
    return results


def _has_shape(array: Any, shape: Sequence[int | None]) -> bool:
    if not isinstance(array, Tensor | np.ndarray) or array.ndim != len(shape):
        return False
    return all(wanted is None or wanted == size for wanted, size in zip(shape, array.shape, strict=True))


def _spell(shape: Sequence[int | None]) -> str:
    return f"[{', '.join('any' if size is None else str(size) for size in shape)}]"


def fault(method: Callable[..., Any], words: str) -> UserError:
    function = inspect.unwrap(method)
    code = function.__code__
    return UserError(f"{code.co_filename}, line {code.co_firstlineno}: {function.__qualname__} {words}.")
