grep -q "^# Mailer" README.md
grep -q "send and receive mail" README.md
