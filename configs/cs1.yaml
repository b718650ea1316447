# Little is public about the first wafer, so every value that is not here is assumed to be the
# CS-2's. Marks are as in cs2.yaml.
#
# [nextplatform]  nextplatform.com/2024/03/14, the article on the WSE-3
# [stencil]       arXiv:2010.03660
# [tweakers]      tweakers.net/nieuws/160108

base: cs2
description: Cerebras CS-1 (WSE-1), 600 x 595 PEs of 48 KiB at an assumed 850 MHz

clock_hz: 850e6                 # assumed

fabric:
  width: 600                    # published [stencil]: what one run used of the nominal 400,000 PEs
  height: 595                   # published [stencil]

pe:
  lanes: 4                      # published [nextplatform]

io:
  bytes_per_second: 1.5e11      # published [tweakers]: 12 x 100 Gb/s
