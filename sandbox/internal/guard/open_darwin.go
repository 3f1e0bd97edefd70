package guard

// openForWriting cannot be found out here.
func openForWriting(string) bool { return false }
