package setup

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"amkernel/internal/cli/settings"
	"amkernel/internal/cli/setup/confedit"
)

// surroundings are the variables, beside our settings, that decide where files go, how the network is reached and which Python runs.
const surroundings = `
	XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR XDG_STATE_HOME
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_CERT
	VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV CONDA_EXE MAMBA_ROOT_PREFIX PYENV_ROOT PYENV_VERSION
	CONDA_ENVS_PATH POETRY_CACHE_DIR POETRY_CONFIG_DIR POETRY_VIRTUALENVS_PATH WORKON_HOME UV_PROJECT_ENVIRONMENT UV_PYTHON_INSTALL_DIR
	PIP_INDEX_URL PIP_EXTRA_INDEX_URL UV_DEFAULT_INDEX UV_INDEX UV_INDEX_URL
	DISPLAY WAYLAND_DISPLAY BROWSER`

// NeededVariables names what a server must get from the client's environment, if the client passes on only what an entry names.
func NeededVariables(parser *kong.Kong) []string {
	var names []string
	for _, node := range append([]*kong.Node{parser.Model.Node}, parser.Model.Children...) {
		for _, flag := range node.Flags {
			if (node == parser.Model.Node || node.Name == "serve") && flag != parser.Model.HelpFlag && !flag.Tag.Has("nosetting") {
				names = append(names, settings.Variable(flag.Name))
			}
		}
	}
	slices.Sort(names)
	return append(names, strings.Fields(surroundings)...)
}

// Withholds reports whether the client keeps a variable of its own environment from the entry's server.
func (c Client) Withholds(entry *Entry, variable string) bool {
	_, isSet := entry.Env[variable]
	return c.forwardKey != "" && !isSet && !slices.Contains(entry.Forwarded, variable)
}

// forwarded returns the entry's list of variables as it is written, and their names. An item is a name, or a table with one.
func (t Target) forwarded(document *confedit.Document) (items []any, names []string) {
	value, _ := document.Get(t.serversKey, entryName, t.forwardKey)
	items, _ = value.([]any)
	for _, item := range items {
		if table, isTable := item.(map[string]any); isTable {
			item = table["name"]
		}
		if name, isText := item.(string); isText {
			names = append(names, name)
		}
	}
	return items, names
}

// forward adds names to the entry's list, after those that the user put there.
func (t Target) forward(document *confedit.Document, names []string) error {
	items, present := t.forwarded(document)
	items = slices.Clone(items)
	for _, name := range names {
		if !slices.Contains(present, name) {
			items, present = append(items, name), append(present, name)
		}
	}
	return document.Set(items, t.serversKey, entryName, t.forwardKey)
}
