"""Each method's short name, and its class in `grnjax`. Reading them loads no JAX."""

METHODS = {"path": "LatentPath", "slope": "SlopeMatching", "netgenerator": "NetGenerator"}
