"""Times everything that a user calls, and prints Markdown tables. Run it on a quiet machine.

    python benchmarks/run.py [--only trackers,device,process,lab,page,masks,measure,render,export]

KEEPSIGHT_NANO names the folder of Nano's models, and KEEPSIGHT_DATA the folder with otb/, davis/ and photos/.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path
from shutil import copy

from process import KEEPSIGHT, row, run

PARTS = "trackers", "device", "process", "lab", "page", "masks", "measure", "render", "export"
FOOTAGE = {"masks": "davis", "device": "otb/Basketball/img"}


def lab():
    """`eval` and `train` as whole processes."""
    data = Path(os.environ["KEEPSIGHT_DATA"])
    print("| | Seconds | Processor seconds | Peak MB | |\n|---|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        ours, nano = (
            run(*KEEPSIGHT, "eval", data / "otb", "--tracker", name, "-o", folder)
            for name in ("hybrid", "nano")
        )
        print(
            row(
                "`eval` on `otb`, all cores",
                ours,
                f"{nano.wall / ours.wall:.2f} x the speed with `--tracker nano`",
            )
        )
        print(
            row("the same again, from its result files", run(*KEEPSIGHT, "eval", data / "otb", "-o", folder))
        )
        (folder / "photos").mkdir()
        for photo in islice(sorted((data / "photos" / "images").iterdir()), 200):
            copy(photo, folder / "photos")
        for part, changes in (("traca", []), ("hybrid", ["--set", "steps=100"])):
            trained = run(
                *KEEPSIGHT, "train", folder / "photos", "-o", folder / part, "--only", part, *changes
            )
            print(row(f"`train --only {' '.join([part, *changes])}` on 200 photographs", trained))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default=",".join(PARTS))
    for part in parser.parse_args().only.split(","):
        if part == "lab":
            lab()
        else:
            data = [Path(os.environ["KEEPSIGHT_DATA"], FOOTAGE[part])] if part in FOOTAGE else []
            subprocess.run([sys.executable, Path(__file__).with_name(f"{part}.py"), *data], check=True)
        print(flush=True)


if __name__ == "__main__":
    main()
