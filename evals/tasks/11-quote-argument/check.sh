[ "$(sh size.sh "my file.txt" | tr -d " ")" = 2 ]
