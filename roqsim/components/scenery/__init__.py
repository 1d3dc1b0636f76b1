"""Components that add to what is seen."""
