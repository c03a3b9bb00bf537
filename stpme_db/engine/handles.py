"""Numbers that stand for Python objects in SQL.

UDFs belong to a whole database and outlive the connection that made them, so they hold no state. A query hands
them what they work on (a session, a model, a grid) as a handle, which is valid while someone keeps it.
"""

import secrets
from typing import Any
from weakref import WeakValueDictionary

from stpme_db.udfs.errors import UsageError

_alive: WeakValueDictionary[int, "Handle"] = WeakValueDictionary()


class Handle:
    def __init__(self, value: Any) -> None:
        self.value = value
        self.number = secrets.randbits(62)  # so that one client of a server cannot guess another's
        _alive[self.number] = self


def resolve(number: int) -> Any:
    try:
        return _alive[number].value
    except KeyError:
        raise UsageError("stpme_db's internal functions cannot be called directly") from None
