"""Docks and napari hooks: the only code that knows napari or Qt."""
