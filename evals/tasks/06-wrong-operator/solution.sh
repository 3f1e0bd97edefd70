python3 -B - <<'END'
import pathlib
p = pathlib.Path('calc.py')
p.write_text(p.read_text().replace('a - b', 'a + b'))
END
