#!/bin/sh
sum=$(sh add.sh 2 3)
if [ "$sum" = 5 ]; then echo PASS; else echo "FAIL: add.sh 2 3 printed $sum, not 5"; exit 1; fi
