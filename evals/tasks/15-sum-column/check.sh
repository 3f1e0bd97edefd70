[ "$(tr -d " \n" < total.txt | sed "s/\.0*$//")" = 49 ]
