collect_ignore_glob = ["with_*.py"]  # scripts, which need packages that pytest must not load
