"""A Superset for one run of check.py, on this machine alone."""

import os

SECRET_KEY = os.environ["STPME_PASSWORD"]
WTF_CSRF_ENABLED = TALISMAN_ENABLED = False
