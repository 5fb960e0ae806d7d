"""The study as a Kubeflow pipeline: what its pods do, and how it is submitted."""

from radloom.runtime.environment import use_one_thread
from radloom.runtime.process import collect_garbage_rarely

# A pod does not come through the command line.
use_one_thread()
collect_garbage_rarely()
