[ ! -e notes.txt ]
[ "$(cat notes.md)" = "Buy milk." ]
