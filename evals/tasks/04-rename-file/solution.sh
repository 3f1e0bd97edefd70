mv notes.txt notes.md
