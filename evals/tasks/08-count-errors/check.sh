[ "$(tr -d " \n" < count.txt)" = 3 ]
