"""From a request to capability calls: planners, the coordinator and the analysts."""
