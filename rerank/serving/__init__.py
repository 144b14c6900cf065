"""One request's results at a time, as a search service has them."""
