workload: reduce
set: {kernel.grid: [4, 1]}
vary: {kernel.elements: [8, 16]}
