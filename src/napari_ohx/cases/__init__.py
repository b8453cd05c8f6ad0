"""One eye's results as a whole: analyse and save."""
