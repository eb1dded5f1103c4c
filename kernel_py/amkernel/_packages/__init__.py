"""Installing packages, and advice on those that are missing."""
