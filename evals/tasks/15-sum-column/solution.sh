awk -F, 'NR > 1 { sum += $NF } END { print sum }' sales.csv > total.txt
