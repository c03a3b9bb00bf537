"""The road model of Li, Ahmed and Smola, "Inferring Movement Trajectories from GPS Snippets"."""
