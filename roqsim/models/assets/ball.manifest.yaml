description: A ball of 0.15 m radius.
tags: [prop]
