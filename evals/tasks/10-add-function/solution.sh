printf '\n\ndef is_even(n):\n    return n %% 2 == 0\n' >> numbers_util.py
