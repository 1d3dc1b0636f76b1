"""A campaign's results for people: one HTML page that needs no other file."""
