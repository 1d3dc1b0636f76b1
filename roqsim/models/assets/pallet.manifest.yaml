description: A pallet, 1.2 x 0.8 m.
tags: [prop]
