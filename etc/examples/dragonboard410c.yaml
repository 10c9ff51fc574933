# DragonBoard 410c. Run on the virtual board as one, and never on silicon.
# Copy it to /etc/cstrace/cstraced.yaml.
profile: all-cores

profiles:
  # The ring must be contiguous, and the board has 1 GiB. Disable stm0 first: it shares the ETR.
  all-cores:
    sink: 826000.etr
    buffer-size: 8M
    triggers:
      crash: true
    # The eMMC is small.
    retention:
      count: 10
      size: 256M
