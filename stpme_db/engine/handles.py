"""Numbers that stand for Python objects in SQL.

UDFs belong to a whole database and outlive the connection that made them, so they hold no state. A query passes
them the number of a handle to what they work on: a session, a model or a grid.
"""

import secrets
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from stpme_db.udfs.errors import UsageError

T = TypeVar("T")

_alive: WeakValueDictionary[int, "Handle[Any]"] = WeakValueDictionary()


class Handle(Generic[T]):
    """Gives `value` a number, which `resolve` accepts for as long as Python holds a reference to the handle."""

    def __init__(self, value: T) -> None:
        self.value = value
        self.number = secrets.randbits(62)  # so that one client of a server cannot guess another's
        _alive[self.number] = self


def resolve(number: int, expected: type[T]) -> T:
    """The object that a handle's number stands for, which must be an instance of `expected`."""
    handle = _alive.get(number)
    if handle is None or not isinstance(handle.value, expected):
        raise UsageError("stpme_db's internal functions cannot be called directly")
    return handle.value
