package proxy

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync"
)

// reserved are the ranges, beyond those that netip knows, that are not the
// public internet or that wrap another address.
var reserved = sync.OnceValue(func() (ranges []netip.Prefix) {
	for p := range strings.FieldsSeq("0.0.0.0/8 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4 ::/96 64:ff9b:1::/48 2001::/32 2002::/16 fec0::/10") {
		ranges = append(ranges, netip.MustParsePrefix(p))
	}
	return ranges
})

// Private reports whether a is anything but a public unicast address.
func Private(a netip.Addr) bool {
	a = a.Unmap().WithZone("")
	if b := a.As16(); string(b[:12]) == "\x00\x64\xff\x9b\x00\x00\x00\x00\x00\x00\x00\x00" {
		a = netip.AddrFrom4([4]byte(b[12:])) // NAT64 reaches the address inside.
	}
	for _, p := range reserved() {
		if p.Contains(a) {
			return true
		}
	}
	return !a.IsGlobalUnicast() || a.IsPrivate()
}

// PrivateHost reports whether host is private on its face, with no look-up.
// Odd spellings of an address, such as 0x7f.1, count as private.
func PrivateHost(host string) bool {
	if a, err := netip.ParseAddr(host); err == nil {
		return Private(a)
	}
	last := host[strings.LastIndexByte(host, '.')+1:]
	return last == "localhost" || strings.HasPrefix(last, "0x") || strings.Trim(last, "0123456789") == ""
}

// Loopback reports whether host means this machine on its face.
func Loopback(host string) bool {
	a, err := netip.ParseAddr(host)
	if err == nil {
		return a.IsLoopback() || a.IsUnspecified()
	}
	return host == "localhost"
}

// Askable reports whether a private host is one to put to the user. The others
// are link-local, where clouds hand out keys, or spelled so as to mislead.
func Askable(host string) bool {
	a, err := netip.ParseAddr(host)
	return Loopback(host) || err == nil && a.IsPrivate() && a != netip.MustParseAddr("fd00:ec2::254")
}

// Port returns the port that a URL names or implies, or 0 for one that is no number.
func Port(u *url.URL) int {
	switch {
	case u.Port() != "":
		port, _ := strconv.Atoi(u.Port())
		return port
	case u.Scheme == "http":
		return 80
	}
	return 443
}

// ValidHost keeps anything that could pose as a pattern or a control code out
// of rules and questions.
func ValidHost(host string) bool {
	if a, err := netip.ParseAddr(host); err == nil {
		return a.Zone() == ""
	}
	return host != "" && len(host) <= 253 && strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-_") == ""
}
