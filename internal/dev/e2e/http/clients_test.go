package http

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

// Each client sees progress, cancels in its own way, and answers an approval.
func TestOfficialClients(t *testing.T) {
	t.Parallel()
	node, modules := harness.Need(t, "TEST_NODE24"), harness.Need(t, "TEST_NODE_MODULES")
	for client, revision := range map[string]string{"sdk": "2025-11-25", "client": stateless} {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			m := harness.NewMachine(t)
			policy := m.WriteFile(filepath.Join(m.Home, "policy.toml"), "[[rule]]\nname = 'ask first'\non = 'delete'\nmatch = ['asked.txt']\naction = 'ask'\n")
			e := serve(m, "--policy", policy)
			cmd := exec.Command(node, filepath.Join("testdata", "client.cjs"), client, e.url, e.token)
			m.Env = append(m.Env, "NODE_PATH="+modules)
			cmd.Env = m.Env
			if output, err := cmd.CombinedOutput(); err != nil || strings.TrimSpace(string(output)) != revision {
				t.Fatalf("%v\n%s", err, output)
			}
		})
	}
}
