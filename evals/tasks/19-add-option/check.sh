[ "$(python3 -B main.py Bo)" = "Hello, Bo" ]
[ "$(python3 -B main.py Bo --shout)" = "HELLO, BO" ]
python3 -B - <<'END'
from words import greeting
assert (greeting("a"), greeting("a", shout=True)) == ("Hello, a", "HELLO, A")
END
