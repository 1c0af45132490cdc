extends: frameworks.yaml
notes: The shapes are those that kernels/rms-softmax/draw.ts draws from seed 20270105.
cases:
  - name: 1073x5
    rows: 1073
    cols: 5
  - name: 4088x13
    rows: 4088
    cols: 13
  - name: 504x57
    rows: 504
    cols: 57
  - name: 161x301
    rows: 161
    cols: 301
  - name: 20x1421
    rows: 20
    cols: 1421
  - name: 1481x2133
    rows: 1481
    cols: 2133
  - name: 11x20039
    rows: 11
    cols: 20039
  - name: 2x51287
    rows: 2
    cols: 51287
  - name: 118x125775
    rows: 118
    cols: 125775
  - name: 2x443453
    rows: 2
    cols: 443453
