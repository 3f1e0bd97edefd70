def get_usr(key: int) -> str:
    return f"user{key}"
