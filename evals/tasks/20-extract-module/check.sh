python3 -B - <<'END'
import invoice, money, receipt
assert (invoice.due(150), receipt.paid(5), money.cents(1)) == ("Due: $1.50", "Paid: $0.05", "$0.01")
assert "def cents" not in open("invoice.py").read() + open("receipt.py").read()
END
