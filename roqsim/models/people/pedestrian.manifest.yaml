description: A person, 1.75 m tall.
tags: [human]
