"""Scripts that produce every shipped model."""
