"""From raw GPS logs to trips: files → sheets → the job's table `fixes` → logs → trips."""
