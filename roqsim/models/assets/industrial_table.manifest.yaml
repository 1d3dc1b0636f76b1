description: A work table, 0.75 m high.
tags: [prop, furniture]
