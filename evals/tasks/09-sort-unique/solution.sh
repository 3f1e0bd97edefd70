sort -u -o names.txt names.txt
