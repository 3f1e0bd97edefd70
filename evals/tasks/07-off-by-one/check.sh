python3 -B - <<'END'
from series import total
assert [total(n) for n in (0, 1, 3, 10)] == [0, 1, 6, 55]
END
