"""The files of a recording, and the documents inside them."""
