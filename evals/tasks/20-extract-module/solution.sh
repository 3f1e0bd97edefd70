head -2 invoice.py > money.py
for file in invoice.py receipt.py; do { echo "from money import cents"; tail -n +3 "$file"; } > new && mv new "$file"; done
