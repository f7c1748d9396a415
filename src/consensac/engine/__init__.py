"""The search loop and its parts. It knows no geometry."""
