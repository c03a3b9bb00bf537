"""The part of a model that predicts where and when trips end."""
