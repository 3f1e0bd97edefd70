package service

import "testing"

func TestWhatCountsAsAPlan(t *testing.T) {
	for answer, want := range map[string]bool{
		"## Plan\n- a": true, "**Plan:** round last": true, "Here is my plan:\n- a": true, "Steps:\n\n1. a\n2. b": true, "# Plan for the cart": true,
		"Because floats are enough.": false, "It does two things:\n- a\n- b": false, "That is not in the plan, as it is slow.": false,
	} {
		if isPlan(answer) != want {
			t.Errorf("%q: want %v", answer, want)
		}
	}
}
