"""What all work on a database stands on: jobs, users' names, and a model's place in the tables."""
