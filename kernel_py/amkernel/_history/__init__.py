"""A kernel's past: which names each cell touches, and the helpers and magics that read the store."""
