description: A traffic cone.
tags: [prop]
