python3 -B - <<'END'
from numbers_util import double, is_even
assert [is_even(n) for n in (0, 1, -2)] == [True, False, True] and double(4) == 8
END
