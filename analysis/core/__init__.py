"""What every analysis stands on: the design's units, and a mean with its error."""
