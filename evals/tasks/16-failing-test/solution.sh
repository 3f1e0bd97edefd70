python3 -B - <<'END'
import pathlib
p = pathlib.Path('slug.py')
p.write_text(p.read_text().replace('title.replace', 'title.lower().replace'))
END
