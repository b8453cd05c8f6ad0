"""Networks, the model file, inference and clean-up."""
