python3 -B - <<'END'
import json
assert json.load(open("config.json")) == {"host": "localhost", "port": 9090}
END
