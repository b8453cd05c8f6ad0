"""From masks to micrometres."""
