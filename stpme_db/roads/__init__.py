"""The road model where it meets the database: loading a network, training, and the tables of both."""
