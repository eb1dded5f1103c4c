package clients

import (
	"encoding/json"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

var offersRoots = harness.Args{"roots": harness.Args{}}

// startAtHome starts a server as a desktop application does, and returns the roots that its client would list.
func startAtHome(t *testing.T, flags ...string) (c *harness.Client, project string, roots harness.Args) {
	t.Parallel()
	m := harness.NewMachine(t)
	project = filepath.Dir(m.WriteFile("my projé/note.txt", ""))
	cmd := m.Command(append([]string{"serve"}, flags...)...)
	cmd.Dir = m.Home
	uri := (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(project), "/")}).String()
	return m.Attach(cmd), project, harness.Args{"roots": []harness.Args{{"uri": "untitled:new"}, {"uri": uri + "/gone"}, {"uri": uri}, {"uri": "file:///"}}}
}

func expectWorkspace(t *testing.T, reply harness.Reply, want string) {
	t.Helper()
	if got := reply.Expect(t, "completed", "").Runtime.WorkingDirectory; got != want {
		t.Errorf("the cell ran in %s, not %s", got, want)
	}
}

func isRootsRequest(m harness.Message) bool { return m.Method == "roots/list" }

func TestTheFirstRootIsTheWorkspace(t *testing.T) {
	c, project, roots := startAtHome(t)
	c.Initialize("test", "2025-11-25", offersRoots)
	first, second := c.SendCall(harness.Args{"code": "x = 1"}), c.SendCall(harness.Args{"code": "x"})
	c.SendJSON(harness.Args{"id": c.Take(isRootsRequest).ID, "result": roots})
	expectWorkspace(t, c.AwaitCall(first), project)
	expectWorkspace(t, c.AwaitCall(second), project)
	expectWorkspace(t, c.Call(harness.Args{"code": "1", "kernel": "other"}), project)
}

func TestAStatelessClientGivesItsRootsWithARetry(t *testing.T) {
	c, project, roots := startAtHome(t)
	c.UseStateless("test", offersRoots)
	call := harness.Args{"name": "python_exec", "arguments": harness.Args{"code": "1"}}
	asked := c.Request("tools/call", call)
	harness.Contains(t, asked.Line, "input_required", "roots/list")
	var state struct{ RequestState string }
	_ = json.Unmarshal(asked.Result, &state)
	call["requestState"], call["inputResponses"] = state.RequestState, harness.Args{"roots": roots}
	expectWorkspace(t, c.DecodeReply(c.Request("tools/call", call)), project)
	if count := c.Must("2").ExecutionCount; count != 2 {
		t.Errorf("the second cell is execution %d", count)
	}
}

func TestAClientThatDoesNotListItsRootsStillGetsItsCell(t *testing.T) {
	c, _, _ := startAtHome(t)
	c.Initialize("test", "2025-11-25", offersRoots)
	expectWorkspace(t, c.Exec("1"), c.Home)
}

func TestRootsAreNotAskedForWhenTheWorkspaceIsKnown(t *testing.T) {
	named, _, _ := startAtHome(t, "--cwd", "~")
	inProject := named.Start("serve")
	for c, want := range map[*harness.Client]string{named: named.Home, inProject: named.Workspace} {
		c.UseStateless("test", offersRoots)
		expectWorkspace(t, c.Exec("1"), want)
	}
}
