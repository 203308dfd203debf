#!/usr/bin/env python3
"""The clerk's command line. It is the same as the installed `council`."""

import sys

if sys.version_info < (3, 9):  # noqa: UP036 (an older Python must get this message, not a syntax error)
    sys.stderr.write("council needs Python 3.9 or newer. Install one, and run this with it.\n")
    sys.exit(3)

from council_clerk.commands.main import main

main()
