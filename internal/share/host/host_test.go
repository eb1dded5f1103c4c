//go:build unix

package host

import (
	"bytes"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"amkernel/internal/mcp/rpcline"
	"amkernel/internal/mcp/server"
)

const sampleManifest = "../../../testdata/formats/host-1.json"

func newShare(t *testing.T, dataDir string) Share {
	share, err := Named(dataDir, "team")
	if err == nil {
		err = share.create()
	}
	if err != nil {
		t.Fatal(err)
	}
	return share
}

func TestBothEndsKnowThePeer(t *testing.T) {
	share := newShare(t, filepath.Join(t.TempDir(), strings.Repeat("long", 40)))
	socket, err := share.listen()
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	listener, err := net.FileListener(socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	client, err := share.dial()
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	server, err := listener.(*net.UnixListener).AcceptUnix()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	for _, end := range []*net.UnixConn{client, server} {
		if err := checkPeer(end, os.Geteuid()); err != nil {
			t.Error(err)
		}
		if err := checkPeer(end, os.Geteuid()+1); err == nil {
			t.Error("took this user for another")
		}
	}
}

func TestOtherProtocolIsRefused(t *testing.T) {
	h := &host{Config: Config{Server: &server.Server{Version: "1.0"}, Share: Share{name: "team"}}}
	refusal := h.check(request{Protocol: protocolVersion + 1, Version: "2.0"}).Error
	for _, part := range []string{"1.0", "2.0", "incompatible", "amkernel stop team"} {
		if !strings.Contains(refusal, part) {
			t.Errorf("%q lacks %q", refusal, part)
		}
	}
}

func TestDifferences(t *testing.T) {
	has := Settings{{Name: "a", Value: "1", Binding: true}, {Name: "b", Value: "1", Binding: true}, {Name: "c", Value: "1"}}
	wants := Settings{{Name: "a", Value: "2", Any: true}, {Name: "c", Value: "2"}, {Name: "newer", Value: "on", Binding: true}}
	binding, others := has.differences(wants)
	if got := strings.Join(binding, "; "); got != `b is "1" there, but not set here; newer is not set there, but "on" here` || len(others) != 1 {
		t.Errorf("binding: %s; others: %q", got, others)
	}
}

func TestStoredRecordOpens(t *testing.T) {
	share := newShare(t, t.TempDir())
	sample, err := os.ReadFile(sampleManifest)
	if err != nil || os.WriteFile(share.path(manifestFile), sample, 0o600) != nil {
		t.Fatal(err)
	}
	if status := share.status(); status.State != saved || status.Workspace != "/home/ada/project" || status.Kernels[0].Name != "default" {
		t.Errorf("got %+v", status)
	}
	_, err = parseManifest(bytes.Replace(sample, []byte(`"version": 1`), []byte(`"version": 2`), 1))
	if err == nil || !strings.Contains(err.Error(), "newer amkernel") {
		t.Errorf("a later version: %v", err)
	}
}

func TestAnswerToADeadHostsQuestionIsDropped(t *testing.T) {
	old, current := &link{tag: "host1:"}, &link{tag: "host2:"}
	question, _ := rpcline.Parse(old.note([]byte(`{"jsonrpc":"2.0","id":1,"method":"elicitation/create"}`)))
	answer := rpcline.Message{ID: question.ID, Result: json.RawMessage(`{}`)}
	if got := string(old.untagged(answer)); got != `{"jsonrpc":"2.0","id":1,"result":{}}` {
		t.Errorf("the host that asked gets %s", got)
	}
	if got := current.untagged(answer); got != nil {
		t.Errorf("its successor gets %s", got)
	}
	cancel, _ := rpcline.Parse(old.note([]byte(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)))
	if !bytes.Equal(cancel.CancelledID(), question.ID) {
		t.Errorf("cancelled %s, but asked %s", cancel.CancelledID(), question.ID)
	}
}

func FuzzGreetingAndRecord(f *testing.F) {
	sample, _ := os.ReadFile(sampleManifest)
	f.Add(sample)
	f.Add([]byte(`{"op":"attach","protocol":1,"settings":[{"name":"a","value":"b"}]}` + "\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var r request
		if readLine(bytes.NewReader(data), 512, &r) == nil && !bytes.Contains(data[:min(len(data), 512)], []byte("\n")) {
			t.Error("took a greeting that is unfinished or too long")
		}
		if binding, others := r.Settings.differences(r.Settings); len(binding)+len(others) > 0 {
			t.Errorf("settings differ from themselves: %q %q", binding, others)
		}
		if stored, err := parseManifest(data); err == nil && (stored.Version != manifestVersion || stored.Lineage == "") {
			t.Errorf("took the record %+v", stored)
		}
	})
}
