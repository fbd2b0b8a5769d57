"""Make clips in which the target goes and comes back, from a folder in OTB's layout.

    python benchmarks/absences.py OTB FOLDER [--sequences A,B,C | --all] [--overwrite]

By default these are the 30 clips behind the project's figures on `absences`.
"""

import argparse

from keepsight.evaluation import write_absence_clips

SEQUENCES = "David,Car4,Lemming,Human7,Tiger1,MountainBike,Toy,Bolt2,Dog1,Jumping,BlurCar2"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("otb")
    parser.add_argument("folder")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--sequences", default=SEQUENCES, help="the last only lends its footage (%(default)s)")
    which.add_argument("--all", action="store_true", help="use every sequence of 200 frames or more")
    parser.add_argument("--overwrite", action="store_true")
    given = parser.parse_args()
    try:
        sequences = None if given.all else given.sequences.split(",")
        clips = write_absence_clips(given.otb, given.folder, sequences, given.overwrite)
    except ValueError as error:
        parser.exit(1, f"{error}\n")
    print(f"{len(clips)} clips are in {given.folder}")


if __name__ == "__main__":
    main()
