# One launch against nine, with a plain copy of the same bytes as the floor.
extends: variants.yaml
tensors:
  mailboxes: { shape: [rows + 3, 256] } # a larger `state` tensor would rule out cold timing by rotation
control: baseline
candidates: [tuned]
references: [copy]
cases:
  - { rows: [1, 16, 32, 64] }
  - { rows: 1, cols: 1, timed: false }
  - { rows: 3, cols: 257, timed: false }
  - { rows: 2, cols: [8193, 131075], timed: false }
protocol: { fixtures: all, calls: 100 }
