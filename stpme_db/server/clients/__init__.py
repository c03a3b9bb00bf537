"""What the server keeps for each client, and the statements that change it."""
