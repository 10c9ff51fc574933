# The configuration of cstraced, the flight recorder. It works on any board as it stands.
# After a change: cstraced --check && systemctl reload cstraced
#
# The values shown are the defaults, unless a comment says otherwise. Sizes are written as 64K or
# 4M, and times as 500ms, 10s, 5m or 1h. Examples are in /usr/share/cstrace/profiles.

# Which of the profiles below runs.
profile: default

profiles:
  default:
    # What to trace. These keys are the options of `cstrace record`.
    # Every process, unless a pid, a cgroup or a unit is given.
    #all: true
    # One running process, such as 812.
    #pid:
    # One control group, such as /machine.slice, or one systemd unit, such as nginx.
    #cgroup:
    #unit:
    # Only these CPUs, such as 0,2-3 or [0, 2].
    #cpu:
    # User code, the kernel, or both.
    user: true
    #kernel: false
    # Only part of the code, such as "filter parse @/usr/bin/server", or a list of those.
    #filter:
    # Ranges to leave out, such as "arch_cpu_idle".
    #exclude:

    # Where the ring is: etr, etf, tmc_etr0, 20070000.etr, or tpiu for a probe.
    #sink: auto
    # The size of the ring in an ETR or TRBE, such as 32M. By default it is about 8M for each CPU.
    #buffer-size:
    # auto, sysfs or perf.
    #backend: auto
    # Store no more than this much of the end of the ring.
    #max-size:
    # Store the code in each capture. Without it, a capture has only build IDs.
    #images: true

    # Features of the trace units.
    #timestamps: true
    #cycles: false
    #return-stack: false
    #branch-broadcast: false
    #stall: false
    # Bytes between sync points. Giving it rules out the perf back end.
    #sync-period: 512
    # Keep CPUs out of the deep idle states that would end their trace. It costs power.
    #idle-hold: true

    # Save the ring when a function is entered, such as report_error@/usr/bin/server; or when a
    # call takes too long, such as handle>5ms. It may be a list.
    #trigger:
    # Trace on for this long, such as 2ms, after a function, a request or a signal.
    #after:
    # Stop after this many captures.
    #captures:

    # What else saves the ring, besides `cstrace ctl snapshot`.
    triggers:
      # A process dies of SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT or another signal that dumps core.
      crash: true
      # The kernel reports an oops, a warning or a lockup.
      kernel: false
      # With `kernel: true` above, on a board that reserves memory for it: the kernel panics.
      panic: true
      # A traced program calls cst_trigger().
      request: true
      # The service gets SIGUSR1 or SIGUSR2.
      signal: true
      # The service stops, or the traced pid ends.
      stop: false
      # This often, such as 10m.
      timer: off

    # For each kind but stop and timer: this many at once, then as many in each interval.
    rate-limit:
      burst: 5
      interval: 1m

    # The oldest captures in /var/lib/cstrace go when there are more, or they take more room.
    retention:
      count: 20
      size: 512M
