"""Running R's packages on a NumPy array."""

import subprocess
import tempfile

import numpy as np
from timing import SelfTimed


def run_r(package, script, x):
    """The words that the script prints. It finds the array as the matrix `x`."""
    preamble = f"suppressMessages(library({package})); set.seed(0); "
    preamble += "x <- as.matrix(read.table(commandArgs(TRUE)[1])); "
    with tempfile.NamedTemporaryFile() as file:
        np.savetxt(file.name, x)
        command = ["Rscript", "-e", preamble + script, file.name]
        return subprocess.check_output(command, text=True).split()


def r_time(package, call, x, setup="NULL"):
    """The best of three calls, without R's start-up."""
    script = f"invisible({setup}); cat(min(replicate(3, system.time({call})[3])))"
    return SelfTimed(lambda: float(run_r(package, script, x)[-1]))
