[ -z "$(find . -name "*.tmp")" ]
[ -e keep.txt ]
[ -e src/tmp.txt ]
