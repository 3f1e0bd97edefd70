for file in *.py; do sed s/get_usr/get_user/g "$file" > new && mv new "$file"; done
