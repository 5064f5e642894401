"""What every stage may use: arrays, ids and names, threads, memory, safe output, shared kernels."""
