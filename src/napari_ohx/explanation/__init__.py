"""GradientSHAP, its metrics, and regimes."""
