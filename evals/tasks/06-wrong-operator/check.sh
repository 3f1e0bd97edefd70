python3 -B - <<'END'
from calc import add
assert (add(2, 3), add(-1, 1)) == (5, 0)
END
