# HiKey 620. Run on the virtual board as one, and never on silicon.
# Copy it to /etc/cstrace/cstraced.yaml.
profile: all-cores

profiles:
  # The ring must be contiguous: boot with cma=64M or more.
  all-cores:
    sink: f6404000.etr
    buffer-size: 16M
    # Eight cores share one funnel, and smaller trace overflows less.
    return-stack: true
    triggers:
      crash: true
    # The eMMC is small.
    retention:
      count: 10
      size: 256M

  first-cluster:
    cpu: 0-3
    sink: f6404000.etr
    buffer-size: 16M
    retention:
      count: 10
      size: 256M
