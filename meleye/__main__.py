"""`python -m meleye`."""

import sys

from meleye.cli import main

if __name__ == "__main__":
    sys.exit(main())
