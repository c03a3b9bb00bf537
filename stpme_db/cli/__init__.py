"""The `stpme` command. Each module in `commands/` adds the command of its name.

`stpme --help` imports them all, so they import DuckDB and numba only when they run.
"""

import atexit
import gc
import logging
import os
import pkgutil
import sys
from importlib import import_module

import click

from stpme_db.cli import commands

INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="stpme-db", message="%(version)s")
@click.option("--log-steps", is_flag=True, help="Print each SQL step, with its rows and time, to stderr.")
def stpme(log_steps: bool) -> None:
    """Where a trip under way will end, and when, inside DuckDB.

    Start with `stpme demo`. Commands print a table to a terminal and CSV to a pipe.
    """
    if log_steps:
        logging.basicConfig(format="%(message)s")
        logging.getLogger("stpme_db.steps").setLevel(logging.DEBUG)


for _module in pkgutil.iter_modules(commands.__path__):
    stpme.add_command(getattr(import_module(f"{commands.__name__}.{_module.name}"), _module.name))


def main() -> None:
    """Exit with 0 on success, 1 on an error, 2 on a wrong command line and 130 on Ctrl-C."""
    gc.set_threshold(200_000)  # otherwise garbage collection during imports takes a quarter of a short command
    atexit.register(gc.freeze)
    try:
        sys.exit(stpme(standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        click.echo(f"Error: {error.format_message()}", err=True)
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
