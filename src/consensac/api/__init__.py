"""The `find` functions, their keywords and their result."""
