"""Checkpoints: copies of the kernel, and the snapshots that they write."""
