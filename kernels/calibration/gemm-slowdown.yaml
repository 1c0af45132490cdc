notes: >
  Each candidate multiplies over 1% more of the inner dimension, where a is zero, so the right verdict is always slower.
  The prologue and epilogue cost both the same, which leaves the true slow-down a little under 1%.
tensors:
  a: { role: in, dtype: bf16, shape: [n, 12928] }
  b: { role: in, dtype: bf16, shape: [12928, n] }
  c: { role: out, dtype: bf16, shape: [n, n] }
inputs: { source: power.py, function: make_padded_operands }
cases: { n: [2048, 2560, 3072, 3584, 4096] }
common: { source: power.py, function: multiply_prefix }
control: { name: a, options: { k: 12800 } }
candidates:
  b: { options: { k: 12928, id: 1 } }
  c: { options: { k: 12928, id: 2 } }
  d: { options: { k: 12928, id: 3 } }
  e: { options: { k: 12928, id: 4 } }
  f: { options: { k: 12928, id: 5 } }
