"""Where a trip under way will end, and when, inside DuckDB.

The public names are listed in `__init__.pyi`. They are imported on first use, so that `stpme --help` does not
wait for DuckDB and numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
