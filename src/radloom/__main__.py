import sys

from radloom.cli import main

sys.exit(main())
