python3 -B - <<'END'
import pathlib
p = pathlib.Path('tags.py')
p.write_text(p.read_text().replace('tags.append(tag)', 'tags = [*tags, tag]'))
END
