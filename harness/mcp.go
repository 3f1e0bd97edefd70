package harness

func (s *Session) serversStarting() bool { return false }
