package agents

import (
	"fmt"
	"path/filepath"
	"runtime"

	"amkernel/internal/dev/harness"
)

const dummyKey = "not-a-key"

// A client is an agent program, and the way to point it at a scripted model.
type client struct {
	name    string // as install knows it
	dialect dialect
	// prepare writes the client's settings, adds to the environment, and returns the command line.
	prepare func(m *harness.Machine, modules, modelURL string) []string
}

// platform is how npm packages name this machine.
var platform = "linux-" + map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]

var claudeCode = client{"claude-code", messages{"mcp__amkernel__python_exec"}, func(m *harness.Machine, modules, modelURL string) []string {
	m.Env = append(m.Env, "ANTHROPIC_BASE_URL="+modelURL, "ANTHROPIC_API_KEY="+dummyKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1",
		"CLAUDE_CODE_MCP_STARTUP_WAIT_MS=60000", // or a slow start leaves the first turn without the tool
		"ENABLE_TOOL_SEARCH=true")               // as with its own API: tools are hidden unless they ask to be loaded
	return []string{filepath.Join(modules, "@anthropic-ai", "claude-code-"+platform, "claude"), "-p", "go", "--allowedTools", "mcp__amkernel__python_exec"}
}}

var (
	codex           = client{"codex", responses{}, prepareCodex("gpt-5.5")}
	codexFromScript = client{"codex", responses{fromScript: true}, prepareCodex("")}
)

// prepareCodex takes a model that calls tools directly, or "" for the default, which calls them from JavaScript.
func prepareCodex(model string) func(*harness.Machine, string, string) []string {
	return func(m *harness.Machine, modules, modelURL string) []string {
		m.Env = append(m.Env, "SCRIPT_KEY="+dummyKey)
		m.WriteFile(filepath.Join(m.Home, ".codex", "config.toml"), fmt.Sprintf(`model_provider = "script"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.script]
name = "script"
base_url = "%s/v1"
wire_api = "responses"
env_key = "SCRIPT_KEY"
`, modelURL))
		words := []string{filepath.Join(modules, ".bin", "codex"), "exec", "--skip-git-repo-check", "go",
			"-c", `mcp_servers.amkernel.default_tools_approval_mode="approve"`,
			"-c", "mcp_servers.amkernel.required=true"} // or a slow start leaves the first turn without the tool
		if model != "" {
			words = append(words, "-m", model)
		}
		return words
	}
}

var gemini = client{"gemini", generateContent{}, func(m *harness.Machine, modules, modelURL string) []string {
	m.Env = append(m.Env, "GOOGLE_GEMINI_BASE_URL="+modelURL, "GEMINI_API_KEY="+dummyKey)
	m.WriteFile(filepath.Join(m.Home, ".gemini", "settings.json"), encode(args{
		"security": args{"auth": args{"selectedType": "gemini-api-key"}},
		"privacy":  args{"usageStatisticsEnabled": false},
		"general":  args{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
	}))
	m.WriteFile(filepath.Join(m.Home, ".gemini", "trustedFolders.json"), encode(args{m.Workspace: "TRUST_FOLDER"}))
	return []string{filepath.Join(modules, ".bin", "gemini"), "-p", "go", "-m", "gemini-3.1-pro-preview", "--allowed-tools", "mcp_amkernel_python_exec"}
}}

var opencode = client{"opencode", messages{"amkernel_python_exec"}, func(m *harness.Machine, modules, modelURL string) []string {
	m.Env = append(m.Env, "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1")
	m.WriteFile(filepath.Join(m.Home, ".config", "opencode", "opencode.json"), encode(args{
		"provider": args{"anthropic": args{"options": args{"baseURL": modelURL + "/v1", "apiKey": dummyKey}}},
	}))
	return []string{filepath.Join(modules, "opencode-"+platform, "bin", "opencode"), "run", "--pure", "-m", "anthropic/claude-sonnet-4-5", "go"}
}}
