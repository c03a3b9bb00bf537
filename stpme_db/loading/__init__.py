"""From raw GPS logs to trips. Each step's SQL is in the folder of sql/trips/ that bears its name.

sheets    `files` finds the files, and `csv_files` and its like give their rows as `sheets` with named columns.
          `objects` names those that have no id.
spelling  `roles` says which of the `columns` holds what; macros read the values, however they are written.
reading   `reading` fills the job's table `fixes`, settles `times` and `speeds`, and `checks` for a misreading.
cutting   `cutting` puts the fixes in logs, and has the kernels of udfs/loading/ clean those and cut them.
storing   `storing` adds the trips to a table, and takes up the logs that earlier loads left there.
live      `live` keeps only the last trips, for trips_under_way and for `predicting`.
"""
