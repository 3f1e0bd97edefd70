[ "$(xargs < names.txt)" = "apple fig pear" ]
