import sys

from roqsim.cli.main import main

sys.exit(main())
