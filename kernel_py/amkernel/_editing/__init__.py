"""The loop of editing, running again and debugging."""
