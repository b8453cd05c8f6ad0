"""Scans, their spacing and tissue labels; readers; the phantom."""
