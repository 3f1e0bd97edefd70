python3 -B - <<'END'
import pathlib
p = pathlib.Path('series.py')
p.write_text(p.read_text().replace('1, n)', '1, n + 1)'))
END
