"""pictologics' filters. It takes one job a line, and answers with the seconds for the response within a box."""

import json
import sys
import time
from itertools import starmap

import numpy as np
from pictologics import filters


def respond(array, function, options, box, around):
    """As in its pipeline, it filters only the part that the box needs."""
    if function == "gabor_filter":
        return filters.gabor_filter(array, **options, region=box)
    within = tuple(slice(side.start - at.start, side.stop - at.start) for side, at in zip(box, around, strict=True))
    return getattr(filters, function)(array[around], **options)[within]


if __name__ == "__main__":
    for line in sys.stdin:
        job = json.loads(line)
        array = np.load(job["array"])
        options = {key: tuple(value) if isinstance(value, list) else value for key, value in job["options"].items()}
        boxes = [tuple(starmap(slice, job[key])) for key in ("box", "around")]
        start = time.process_time()
        response = respond(array, job["function"], options, *boxes)
        seconds = time.process_time() - start
        np.save(job["response"], response)
        print(seconds, flush=True)
