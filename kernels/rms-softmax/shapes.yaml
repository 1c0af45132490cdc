# Validates `tuned` on each kind of plan, with clusters and without. Only shapes on which that matters are timed.
extends: problem.yaml
name: rms-softmax-shapes
control: tuned
candidates:
  no-clusters: { like: tuned, options: { clusters: 0 } }
cases:
  - { rows: [3, 133], cols: [3, 13, 17, 33, 101, 201, 511, 923, 1025, 2047, 2911, 4095, 8193], timed: false }
  - { rows: 20001, cols: [3, 7, 13, 17, 33, 101, 201, 511], timed: false }
  - { rows: 2001, cols: [65, 101, 129, 201, 301, 511, 1025], timed: false }
  - { rows: 401, cols: [601, 923, 1025, 2047, 2501], timed: false }
  - { rows: [1, 5, 15, 31], cols: 131075, timed: false }
  - { rows: 1, cols: 1000000, timed: false }
  - { rows: 2, cols: 1100003, timed: false }
  - { rows: [16, 32], timed: false }
  - { rows: 64 }
  - { rows: 301, cols: [16384, 20001] }
protocol: { fixtures: all }
