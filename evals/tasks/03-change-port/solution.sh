python3 -B - <<'END'
import pathlib
p = pathlib.Path('config.json')
p.write_text(p.read_text().replace('8080', '9090'))
END
