"""Pictures of a fit from any method. The figures take and return matplotlib axes."""

from grnjax.output.dot import dot
from grnjax.output.plot.courses import time_courses
from grnjax.output.plot.diagram import network

__all__ = ["dot", "network", "time_courses"]
