"""The float networks, the exact solver and the metrics, in plain NumPy."""
