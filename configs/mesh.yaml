# Each value is published (by the source in brackets), calibrated or assumed. docs/chips.md says
# what the keys mean.
#
# [booksim]  github.com/booksim/booksim2 at 28f4329: its input-queued router, with speculative
#            allocation and routes computed a hop ahead

description: A mesh of wormhole routers with virtual channels, for synthetic traffic

clock_hz: 1e9             # assumed

fabric:
  router: packet
  width: 1024             # assumed; traffic.grid chooses the part that is simulated
  height: 1024            # assumed
  flit_bits: 128          # assumed
  virtual_channels: 1     # assumed
  buffer_flits: 8         # assumed
  hop_latency: 3          # calibrated on the zero-load latency of [booksim]
  injection_latency: 2    # calibrated on the same, and on its throughput with shallow buffers
  ejection_latency: 3     # calibrated likewise
  credit_latency: 2       # calibrated on the throughput of [booksim] with shallow buffers

area:
  link_um2_per_bit: 100   # assumed
  buffer_um2_per_bit: 1.5 # assumed
  fill: 1                 # assumed: routers alone
  periphery_mm2: 0        # assumed

energy:
  volts: 0.75             # assumed
  volts_at_hz: 1e9        # assumed
  volts_per_ghz: 0.4      # assumed
  hop_pj_per_bit: 0.17    # assumed
  hop_pj_per_bit_mm: 0.35 # assumed
  leakage_watts_per_mm2: 0.1 # assumed
  clock_pj_per_mm2: 215   # assumed
