"""The registry and the typed capabilities that every interface reaches through it."""
