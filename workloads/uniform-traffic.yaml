name: uniform-traffic
description: Random packets on 8 x 8 packet routers, at about half their saturation load
traffic:
  pattern: uniform
  grid: [8, 8]
  rate: 0.2
  packet_flits: 4
  cycles: 20000
run:
  arch: mesh
