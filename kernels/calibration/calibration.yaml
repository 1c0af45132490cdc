extends: operators.yaml
notes: >
  Every arm is the same source, compiled and loaded on its own, so any verdict of faster or slower is false.
  The comparisons of a case share its control and recheck.
candidates:
  b: { defines: { BUILD: 1 } }
  c: { defines: { BUILD: 2 } }
  d: { defines: { BUILD: 3 } }
  e: { defines: { BUILD: 4 } }
cases:
  - { name: $op-$(rows)x$cols, op: [add, sum], rows: [4, 32, 256, 1024, 4096], cols: [256, 4000] }
  - { name: $op-$(rows)x$cols, op: softmax, rows: [4, 32, 256, 1024, 4096], cols: 512 }
expect: { differing_files: [], same_binary: [[a, b, c, d, e]] }
