from .comparisons import contrasts as contrasts
from .comparisons import pairwise as pairwise
from .comparisons import replicates_needed as replicates_needed
