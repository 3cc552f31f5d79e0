package certstest

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/miekg/dns"
)

const hookScript = `#!/bin/sh
case $1 in
present) printf %s "$3" > "${0%/*}/$2" ;;
cleanup) rm "${0%/*}/$2" ;;
*) exit 2 ;;
esac
`

// Zone is a DNS server for all names under "test". It never asks another.
type Zone struct {
	// Resolver is its address, for UDP and TCP.
	Resolver string
	// Hook is a program that adds and removes its TXT records, which are the files beside it.
	Hook string
}

func startZone(t *testing.T) *Zone {
	z := &Zone{Hook: filepath.Join(t.TempDir(), "hook")}
	check(t, os.WriteFile(z.Hook, []byte(hookScript), 0o700))
	stream, packets := listen(t)
	z.Resolver = stream.Addr().String()
	for _, server := range []*dns.Server{{Listener: stream}, {PacketConn: packets}} {
		started, served := make(chan struct{}), make(chan error, 1)
		server.Handler, server.NotifyStartedFunc = dns.HandlerFunc(z.answer), func() { close(started) }
		go func() { served <- server.ActivateAndServe() }()
		<-started
		t.Cleanup(func() {
			check(t, server.Shutdown())
			check(t, <-served)
		})
	}
	return z
}

// listen finds a port that is free for both protocols.
func listen(t *testing.T) (net.Listener, net.PacketConn) {
	for tries := 1; ; tries++ {
		stream, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		packets, err := net.ListenPacket("udp", stream.Addr().String())
		if err == nil {
			return stream, packets
		}
		if stream.Close(); tries == 10 {
			t.Fatal(err)
		}
	}
}

// TXT returns the record at a name that ends in a dot, or "".
func (z *Zone) TXT(name string) string {
	value, _ := os.ReadFile(filepath.Join(filepath.Dir(z.Hook), strings.ToLower(name))) // No file is no record.
	return string(value)
}

func (z *Zone) answer(w dns.ResponseWriter, query *dns.Msg) {
	reply, q := new(dns.Msg).SetReply(query), query.Question[0]
	header := dns.RR_Header{Name: q.Name, Rrtype: q.Qtype, Class: dns.ClassINET}
	switch txt := z.TXT(q.Name); {
	case q.Qtype == dns.TypeA:
		reply.Answer = []dns.RR{&dns.A{Hdr: header, A: net.IPv4(127, 0, 0, 1)}}
	case q.Qtype == dns.TypeSOA && q.Name == "test.":
		reply.Answer = []dns.RR{&dns.SOA{Hdr: header, Ns: "ns.test.", Mbox: "admin.test."}}
	case q.Qtype == dns.TypeTXT && txt != "":
		reply.Answer = []dns.RR{&dns.TXT{Hdr: header, Txt: []string{txt}}}
	}
	_ = w.WriteMsg(reply) // The asker reports an answer that it missed.
}
