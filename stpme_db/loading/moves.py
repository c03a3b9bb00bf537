"""The time and distance from each fix to the next, for the checks that ask how objects really move."""

from stpme_db.engine.job import Job
from stpme_db.engine.steps import SqlFile, Table

METRES = SqlFile("metres")
PARSING = SqlFile("trips/parsing")


def sample_moves(job: Job, fixes: Table, first_file: int = 0) -> Table:
    job.run(METRES.metres_macro)
    return job.make(PARSING.moves, fixes=fixes, first_file=first_file)
