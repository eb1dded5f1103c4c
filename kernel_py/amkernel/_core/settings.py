"""What the `start` command said. The defaults serve workers, which import amkernel without being a kernel."""

workspace = "."
preview_bytes = 24_000
