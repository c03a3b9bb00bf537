"""`python -m stpme_db` is the `stpme` command."""

from stpme_db.cli import main

main()
