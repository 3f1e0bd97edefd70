make out.txt
[ -e out.txt ]
make clean
[ ! -e out.txt ]
