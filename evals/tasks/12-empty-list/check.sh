python3 -B - <<'END'
from stats_util import mean
assert (mean([]), mean([1, 2])) == (0.0, 1.5)
END
