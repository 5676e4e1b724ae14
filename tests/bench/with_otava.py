"""Runs in Otava's own environment. Reads series as JSON, and prints when Otava first reports each to be worse."""

import json
import sys

from otava.analysis import compute_change_points


def first_report(values, first_night, earliest_start):
    for night in range(first_night, len(values) + 1):
        points, _ = compute_change_points(values[:night])
        if any(point.stats.mean_2 > point.stats.mean_1 and point.index + 1 >= earliest_start for point in points):
            return night
    return None


if __name__ == "__main__":
    with open(sys.argv[1]) as stream:
        print(json.dumps([first_report(*question) for question in json.load(stream)]))
