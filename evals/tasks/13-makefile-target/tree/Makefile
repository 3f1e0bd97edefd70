out.txt:
	echo built > out.txt
