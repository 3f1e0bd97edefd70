package executor

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// Listener is a TCP socket that accepts connections.
type Listener struct {
	Address netip.AddrPort
	Inode   uint64
}

// Listeners returns those of this network namespace. Unlike a trial connection,
// it goes unnoticed by the servers.
func Listeners() (all []Listener) {
	const listenState = "0A"
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 9 && fields[3] == listenState {
				inode, _ := strconv.ParseUint(fields[9], 10, 64)
				all = append(all, Listener{tableAddress(fields[1]), inode})
			}
		}
	}
	return all
}

// tableAddress reads "0100007F:1F90": words in the machine's byte order, and a port.
func tableAddress(field string) netip.AddrPort {
	hexAddress, hexPort, _ := strings.Cut(field, ":")
	raw, _ := hex.DecodeString(hexAddress)
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	address, _ := netip.AddrFromSlice(raw)
	port, _ := strconv.ParseUint(hexPort, 16, 16)
	return netip.AddrPortFrom(address.Unmap(), uint16(port))
}

// Accepts reports whether a connection to address could arrive at l.
func (l Listener) Accepts(address netip.AddrPort) bool {
	own := l.Address.Addr()
	anyAddress := own.IsUnspecified() && (own.Is6() || address.Addr().Is4())
	return l.Address.Port() == address.Port() && (anyAddress || own == address.Addr())
}
