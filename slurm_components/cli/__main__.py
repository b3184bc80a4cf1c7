import sys

from slurm_components.cli import main

sys.exit(main())
