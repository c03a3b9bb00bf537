"""Tying a Python function's keyword arguments to the options of its CALL.

A CALL's options are declared in a Struct. Its Python function lists them again, because editors and type checkers read
only what is written out. A test fails if the two differ in a name, a type or a default.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import msgspec

from stpme_db.extension.calls import require_known

P = ParamSpec("P")
R = TypeVar("R")


def takes_options(struct: type[msgspec.Struct]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Add each option's description to a function's `help()`, and make an unknown one a UsageError that lists them."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        parameters = inspect.signature(function).parameters.keys()

        @wraps(function)
        def checked(*arguments: P.args, **keywords: P.kwargs) -> R:
            require_known(function.__name__, struct, keywords.keys() - parameters)
            return function(*arguments, **keywords)

        descriptions = descriptions_of(struct)
        lines = [f"    {name}: {descriptions[name]}" for name in _named_options(struct)]
        checked.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Options:", *lines])
        return checked

    return decorate


def options_among(arguments: Mapping[str, Any], struct: type[msgspec.Struct]) -> dict[str, Any]:
    """The options in a function's `locals()`. Those that are None are left out, and so take their defaults."""
    return {name: arguments[name] for name in _named_options(struct) if arguments[name] is not None}


def descriptions_of(struct: type[msgspec.Struct]) -> dict[str, str]:
    """What each option means, by its name."""
    schemas = msgspec.json.schema(struct)["$defs"][struct.__name__]["properties"]
    return {
        name: "".join(part.get("description", "") for part in [schema, *schema.get("anyOf", [])])
        for name, schema in schemas.items()
    }


def _named_options(struct: type[msgspec.Struct]) -> tuple[str, ...]:
    """All but the first option, which is the CALL's positional argument."""
    return struct.__struct_fields__[1:]
