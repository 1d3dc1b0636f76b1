description: A shelving unit.
tags: [prop, furniture]
