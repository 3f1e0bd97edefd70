python3 -B - <<'END'
from slug import slug
assert (slug("Hello World"), slug("A B C")) == ("hello-world", "a-b-c")
END
