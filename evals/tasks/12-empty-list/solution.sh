python3 -B - <<'END'
import pathlib
p = pathlib.Path('stats_util.py')
p.write_text(p.read_text().replace('len(values)', 'len(values) if values else 0.0'))
END
