description: A steel drum.
tags: [prop]
