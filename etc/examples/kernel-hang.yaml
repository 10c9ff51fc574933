# For a kernel that oopses, warns or hangs, on any board. Copy it to /etc/cstrace/cstraced.yaml.
#
# The kernel's code and symbols are saved when tracing starts, in /var/lib/cstrace/baseline. If the
# whole board hangs, pull the sink's buffer with a probe, reboot, and decode it on a host:
#   cstrace decode --trace BUFFER baseline-previous
# A panic is saved at the next boot, where `cstrace doctor` says that a sink can keep its trace.
profile: kernel-hang

profiles:
  kernel-hang:
    # Without user code, a snapshot needs nothing from the other CPUs.
    kernel: true
    user: false
    # For a probe, `sink: etf` is easier to read, but holds far less.
    #sink: etr
    triggers:
      kernel: true
      crash: false
    # A lockup is reported again and again, and the first report matters most.
    rate-limit:
      burst: 3
      interval: 1h
    retention:
      count: 10
      size: 512M
