printf 'clean:\n\trm -f out.txt\n' >> Makefile
