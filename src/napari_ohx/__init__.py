"""Segment and measure macular holes in retinal OCT."""
