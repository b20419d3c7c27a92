"""`python -m wordurn` runs the command."""

from wordurn._cli import main

if __name__ == "__main__":
    raise SystemExit(main())
