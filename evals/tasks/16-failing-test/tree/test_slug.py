from slug import slug

assert slug("Hello World") == "hello-world", slug("Hello World")
print("ok")
