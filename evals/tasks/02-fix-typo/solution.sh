python3 -B - <<'END'
import pathlib
p = pathlib.Path('README.md')
p.write_text(p.read_text().replace('recieve', 'receive'))
END
