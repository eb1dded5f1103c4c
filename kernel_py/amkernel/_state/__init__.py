"""Checkpoints: copies of the kernel, and the snapshots that they write."""

_housekeeping = True  # exempt from the operator's policy
