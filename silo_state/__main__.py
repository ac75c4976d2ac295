"""`python -m silo_state`."""

import sys

from silo_state._cli.main import main

sys.exit(main())
