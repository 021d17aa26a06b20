"""Optional dependencies."""

import importlib
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        command = f'pip install "mixfit[{extra}]", or in a clone, pip install ".[{extra}]"'
        raise ImportError(f"this needs {module}, which is not installed: {command}") from error
