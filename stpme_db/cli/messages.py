"""Advice that is worded for SQL, reworded for the command line."""

import re

COMMANDS = {
    "load_trips": "stpme load",
    "train_model": "stpme train",
    "load_roads": "stpme roads load",
    "train_road_model": "stpme roads train",
}


def with_flags(message: str) -> str:
    """`CALL train_model('trips')` becomes `stpme train`, and `columns := {ts: 2}` becomes `--columns ts=2`."""
    message = re.sub(r"CALL (\w+)\(.*?\)", lambda call: COMMANDS.get(call[1], call[0]), message)
    message = re.sub(r"(?<=:= )\{(.*?)\}", lambda pairs: re.sub(r"(?:(,) )?(\w+): ", r"\1\2=", pairs[1]), message)
    return re.sub(r"(\w+) :=( true\b)?", lambda option: f"--{option[1].replace('_', '-')}", message)
