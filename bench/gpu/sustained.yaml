# Two GEMM kernels that settle at different clocks under the power cap.
tensors:
  a: { role: in, dtype: bf16, shape: [n, n] }
  b: { role: in, dtype: bf16, shape: [n, n] }
  c: { role: out, dtype: bf16, shape: [n, n] }
cases: { n: 4096 }
control: { name: cublas, source: sustained.py, function: multiply_with_cublas }
candidates:
  triton: { source: sustained.py, function: multiply_with_triton }
protocol: { power_mode: sustained }
