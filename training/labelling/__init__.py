"""Turning a network's guesses on real scans into training masks."""
