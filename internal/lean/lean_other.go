//go:build !linux

// Package lean gives back memory that only starting up needed.
package lean

// DropCode does nothing on this system.
func DropCode() {}
