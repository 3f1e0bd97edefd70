cat > words.py <<'END'
def greeting(name, shout=False):
    text = f"Hello, {name}"
    return text.upper() if shout else text
END
python3 -B - <<'END'
import pathlib
p = pathlib.Path('main.py')
p.write_text(p.read_text().replace('args = parser.parse_args()\nprint(greeting(args.name))', 'parser.add_argument("--shout", action="store_true")\nargs = parser.parse_args()\nprint(greeting(args.name, args.shout))'))
END
