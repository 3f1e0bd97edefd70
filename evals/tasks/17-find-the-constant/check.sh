python3 -B - <<'END'
from app import cache
from app.net import client
assert (client.REQUEST_TIMEOUT, client.RETRIES, cache.CACHE_TIMEOUT) == (60, 3, 30)
END
