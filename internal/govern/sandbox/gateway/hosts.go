package gateway

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"amkernel/internal/govern/policy"
)

const maxHosts = 1000

// Hosts are what the operator has allowed.
type Hosts struct {
	names     []*regexp.Regexp
	addresses []*regexp.Regexp
	loopback  bool // one of them names this machine
}

// ParseHosts takes globs of the form HOST[:PORT].
func ParseHosts(globs []string) (*Hosts, error) {
	if len(globs) > maxHosts {
		return nil, fmt.Errorf("--allow-host names %d hosts, but the limit is %d", len(globs), maxHosts)
	}
	h := &Hosts{}
	for _, glob := range globs {
		if err := h.add(strings.ToLower(strings.TrimSpace(glob))); err != nil {
			return nil, fmt.Errorf("--allow-host %.100q: %w", glob, err)
		}
	}
	return h, nil
}

func (h *Hosts) add(glob string) error {
	host, port := splitGlob(glob)
	number, notANumber := strconv.Atoi(port)
	switch {
	case strings.Contains(glob, "/"):
		return errors.New("write a host as example.com, *.example.com:443 or 10.0.*, not as a URL, a network or a socket")
	case strings.ContainsAny(glob, " ;") || strings.Contains(glob, ",") && !strings.Contains(glob, "{"):
		return errors.New("repeat the flag for each host")
	case host == "" || !consistsOf(host, nameLetters+":"+globLetters):
		return errors.New("a host has only ASCII letters, digits, `.`, `-` and `_`; write another name in its xn-- form")
	case host[0] == '.':
		return errors.New("write the hosts below a domain as *" + host)
	case !consistsOf(port, digits+globLetters) || notANumber == nil && (number < 1 || number > 65535):
		return errors.New("a port is a number from 1 to 65535")
	}
	host = strings.TrimSuffix(host, ".")
	if address, err := netip.ParseAddr(host); err == nil {
		host = address.Unmap().String()
	}
	// "10.0.*" must not open 10.0.example.com, and "*" must not open the local network.
	isAddress := strings.Contains(host, ":") || consistsOf(host, digits+"."+globLetters) && strings.ContainsAny(host, digits)
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	anyPort, err := policy.HostMatcher(host)
	if err != nil {
		return err
	}
	pattern := anyPort
	if port != "" {
		if pattern, err = policy.HostMatcher(host + ":" + port); err != nil {
			return err
		}
	}
	if isAddress {
		h.addresses = append(h.addresses, pattern)
		h.loopback = h.loopback || anyPort.MatchString("127.0.0.1") || anyPort.MatchString("[::1]")
	} else {
		h.names = append(h.names, pattern)
		h.loopback = h.loopback || host == "localhost"
	}
	return nil
}

const (
	digits      = "0123456789"
	nameLetters = "abcdefghijklmnopqrstuvwxyz" + digits + ".-_"
	globLetters = "*?[]{},!^-"
)

func consistsOf(text, letters string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !strings.ContainsRune(letters, r) })
}

func splitGlob(glob string) (host, port string) {
	if strings.Count(glob, ":") < 2 {
		host, port, _ = strings.Cut(glob, ":")
		return host, port
	}
	host, port, _ = strings.Cut(strings.TrimPrefix(glob, "["), "]")
	return host, strings.TrimPrefix(port, ":")
}

// A target is where a connection is asked to go.
type target struct {
	host, port string
	address    netip.Addr // valid if the host is one
}

func (t target) String() string { return net.JoinHostPort(t.host, t.port) }

// parseTarget gives each host and port one spelling, so that no other slips past a rule.
func parseTarget(host, port string) (target, error) {
	const longestName = 253
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return target{}, errors.New("the port is not valid")
	}
	t := target{host: strings.TrimSuffix(strings.ToLower(host), "."), port: strconv.FormatUint(number, 10)}
	if address, err := netip.ParseAddr(t.host); err == nil && address.Zone() == "" {
		t.address = address.Unmap()
		t.host = t.address.String()
		return t, nil
	}
	// Other programs read 127.1 and 0x7f000001 as addresses.
	last := t.host[strings.LastIndexByte(t.host, '.')+1:]
	if len(t.host) > longestName || !consistsOf(t.host, nameLetters) || consistsOf(last, digits) || strings.HasPrefix(last, "0x") {
		return target{}, errors.New("the host is neither a name nor an address in its usual form")
	}
	return t, nil
}

func (h *Hosts) allows(t target) bool {
	if t.address.IsValid() && !isPublic(t.address) {
		return matchesAny(h.addresses, t.String())
	}
	return matchesAny(h.names, t.String()) || t.address.IsValid() && matchesAny(h.addresses, t.String())
}

// allowsLeadingTo reports whether an allowed name may lead to this address.
func (h *Hosts) allowsLeadingTo(address netip.Addr, port string) bool {
	return isPublic(address) || matchesAny(h.addresses, net.JoinHostPort(address.String(), port))
}

func matchesAny(patterns []*regexp.Regexp, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(text) })
}

func isPublic(address netip.Addr) bool {
	in := func(network string) bool { return netip.MustParsePrefix(network).Contains(address) }
	switch raw := address.As16(); {
	case in("64:ff9b::/96"): // NAT64 and 6to4 carry an IPv4 address
		return isPublic(netip.AddrFrom4([4]byte(raw[12:])))
	case in("2002::/16"):
		return isPublic(netip.AddrFrom4([4]byte(raw[2:6])))
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() &&
		!slices.ContainsFunc([]string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "240.0.0.0/4", "::/96", "64:ff9b:1::/48", "fec0::/10"}, in)
}
