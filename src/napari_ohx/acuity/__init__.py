"""Acuity scales, and models of vision after surgery."""
