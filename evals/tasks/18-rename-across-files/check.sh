if grep -q get_usr ./*.py; then exit 1; fi
[ "$(python3 -B main.py)" = user1 ]
python3 -B - <<'END'
from greet import greet
from users import get_user
assert (greet(2), get_user(3)) == ("hi user2", "user3")
END
