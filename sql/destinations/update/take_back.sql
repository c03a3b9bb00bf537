-- Adds the superseded sequences to the trajectory space, with the sign that subtracts them.
INSERT INTO trajectory_space BY NAME FROM superseded;
