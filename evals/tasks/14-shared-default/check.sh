python3 -B - <<'END'
from tags import add_tag
add_tag("a")
assert add_tag("b") == ["b"] and add_tag("c", ["x"]) == ["x", "c"]
END
