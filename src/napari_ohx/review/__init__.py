"""Is this a B-scan, and is this result doubtful?"""
