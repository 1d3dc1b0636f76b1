description: A cardboard cube, 0.4 m and 2 kg.
tags: [prop]
