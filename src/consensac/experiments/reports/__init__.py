"""A comparison as terminal text, CSV, LaTeX, a picture and an HTML page."""
