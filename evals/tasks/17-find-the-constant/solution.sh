python3 -B - <<'END'
import pathlib
p = pathlib.Path('app/net/client.py')
p.write_text(p.read_text().replace('30', '60'))
END
