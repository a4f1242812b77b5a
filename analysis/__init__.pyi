from .comparisons import contrasts as contrasts
from .comparisons import pairwise as pairwise
from .comparisons import replicates_needed as replicates_needed
from .distance_components import Disco as Disco
from .distance_components import disco as disco
from .distance_components import energy_distances as energy_distances
