"""Run the jobs of clang's old HIP driver with the device links of all targets at once, as AMD's -parallel-jobs does.

Usage: targets_at_once.py CLANG ARGUMENT...     It leaves the driver's temporary files in the current folder.
"""

import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor


def jobs_of(line: list[str]) -> list[list[str]]:
    # Without -save-temps, the driver removes the assembly file that it writes for a later job.
    listing = subprocess.run([*line, "-save-temps", "-###"], check=True, capture_output=True, text=True).stderr
    jobs = [shlex.split(job) for job in listing.splitlines() if job.startswith(' "')]
    return [[word for word in job if word.lstrip("-") != "save-temps"] for job in jobs]


def main() -> None:
    jobs = jobs_of(sys.argv[1:])
    device_links = [job for job in jobs if "elf64_amdgpu" in job]
    last = jobs.index(device_links[-1])
    stages = [
        [job for job in jobs[:last] if job not in device_links],
        device_links,
        *([job] for job in jobs[last + 1 :]),
    ]
    with ThreadPoolExecutor(len(device_links)) as pool:
        for stage in stages:
            list(pool.map(subprocess.check_call, stage))


if __name__ == "__main__":
    main()
