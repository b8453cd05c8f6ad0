"""Fitting and checking the models of vision after surgery."""
