import argparse

from words import greeting

parser = argparse.ArgumentParser()
parser.add_argument("name")
args = parser.parse_args()
print(greeting(args.name))
