"""How values become displays and text."""
