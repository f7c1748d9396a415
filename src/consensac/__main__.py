"""`python -m consensac` runs the command."""

from consensac.cli import main

if __name__ == "__main__":
    main()
