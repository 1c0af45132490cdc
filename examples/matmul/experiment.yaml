tensors:
  a: { role: in, shape: [m, k] }
  b: { role: in, shape: [k, n] }
  c: { role: out, shape: [m, n], tolerance: { atol: k * 1e-6 } } # sums cancel, so the bound grows with their terms
cases:
  - { m: [128, 512], n: 512, k: 512 }
  - { m: 33, n: 65, k: 47, timed: false }
oracle: matmul
control: { name: cublas, source: cublas.cu, link: [cublas] }
candidates:
  tiled:
    source: tiled.cu
    kernel: matmul<$tile>
    options: { tile: 16 }
    grid: [ceil(n / tile), ceil(m / tile)]
    block: [tile, tile]
    args: [a, b, c, m, n, k]
