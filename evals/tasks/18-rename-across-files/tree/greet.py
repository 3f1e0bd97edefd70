from users import get_usr


def greet(key: int) -> str:
    return "hi " + get_usr(key)
