package main

import (
	"testing"

	"github.com/hame/hame/session"
	"github.com/hame/hame/session/storetest"
)

func TestTheTableIsAStore(t *testing.T) {
	storetest.Run(t, func(*testing.T) session.Store { return &table{rows: map[string][][]byte{}} })
}
