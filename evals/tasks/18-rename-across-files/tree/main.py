import users

print(users.get_usr(1))
