"""How samples become input spikes, and how output spikes become numbers."""
