"""Saying which extra to install."""

from importlib.util import find_spec

from stpme_db.udfs.errors import UsageError


def require_extra(extra: str, module: str) -> None:
    if not find_spec(module):
        raise UsageError(f"this needs {module}; install stpme_db with the extra: pip install '.[{extra}]'")
