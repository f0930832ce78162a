"""The benchmarks: weft beside its peers, in the same run, as ratios beside their targets."""
