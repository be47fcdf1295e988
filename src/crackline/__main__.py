"""`python -m crackline`."""

import sys

from crackline.cli import main

if __name__ == "__main__":
    sys.exit(main())
