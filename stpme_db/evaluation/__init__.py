"""Scoring a model on trips whose ends are known."""
