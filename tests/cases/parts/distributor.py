#!/usr/bin/env python3
"""A DTLTO distributor that runs each job in an empty folder with only its inputs and a bare environment.

Usage: distributor.py [COMMAND] JOB_FILE. It appends the job file to jobs.log, one to a line. COMMAND is run by the
shell at the end, with the outputs as its arguments.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> int:
    text = Path(sys.argv[-1]).read_text()
    with open("jobs.log", "a") as log:
        print(text, file=log)
    description = json.loads(text)
    common = description["common"]
    outputs = []
    for job in description["jobs"]:
        with tempfile.TemporaryDirectory() as folder:
            for name in common["inputs"] + job["inputs"]:
                Path(folder, name).parent.mkdir(exist_ok=True)
                shutil.copy(name, Path(folder, name))
            if subprocess.call(common["args"] + job["args"], cwd=folder, env={"PATH": "/usr/bin:/bin"}) != 0:
                return 1
            for name in job["outputs"]:
                shutil.copy(Path(folder, name), name)
            outputs += job["outputs"]
    if len(sys.argv) > 2:
        return subprocess.call(["bash", "-c", sys.argv[1], "-", *outputs])
    return 0


if __name__ == "__main__":
    sys.exit(main())
