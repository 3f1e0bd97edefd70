#!/bin/sh
# Prints how many lines a file has.
cat $1 | wc -l
