# roqsim campaign campaign.yaml --out results
scenario: brake.osc
world: world.yaml
parameters:
  speed: [0.15, 0.25, 0.45]
  oil: [false, true]
overrides:
  components.barrel.pose.position.y: [0, 0.3]
seeds: 2
steps_per_tick: 10
time_limit: 60
