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

area:
  sram_um2_per_byte: 0.81       # assumed for 16 nm, as are the next five
  lane_um2: 2100                # assumed
  multiplier_um2: 4200          # assumed
  control_um2: 15500            # assumed
  link_um2_per_bit: 210         # assumed
  buffer_um2_per_bit: 3.1       # assumed
  fill: 0.61317                 # calibrated on the 46,225 mm² of [tweakers]
