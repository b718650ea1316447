"""`python -m wafersim script.py` runs a script that was written for a vendor's API."""

import sys

from wafersim.script.main import main

sys.exit(main(sys.argv[1:]))
