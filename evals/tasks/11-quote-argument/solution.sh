python3 -B - <<'END'
import pathlib
p = pathlib.Path('size.sh')
p.write_text(p.read_text().replace('$1', '"$1"'))
END
