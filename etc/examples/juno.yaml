# Arm Juno. Run on the virtual board as one, and never on silicon.
# Copy it to /etc/cstrace/cstraced.yaml.
profile: all-cores

profiles:
  # The ETR has scatter-gather, so the ring need not be contiguous.
  all-cores:
    sink: 20070000.etr
    buffer-size: 32M
    triggers:
      crash: true

  # The Cortex-A57 or A72 pair, when the board boots on a Cortex-A53: see `cstrace topology`.
  big-cores:
    cpu: 1-2
    sink: 20070000.etr
    buffer-size: 32M
    cycles: true

  # The ETF's 64K are on the chip, so tracing adds no memory traffic.
  on-chip:
    cpu: 0
    sink: 20010000.etf
