"""`python -m yukta` is the `yukta` program."""

from yukta.cli.main import main

if __name__ == "__main__":
    main()
