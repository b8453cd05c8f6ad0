"""The figures in the model card."""
