package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"text/template"
)

//go:embed manifest.json.tmpl
var manifestTemplate string

func bundleManifest(version, goos, binary string) (file, error) {
	path := "${__dirname}/" + binary
	// Some clients drop the execute bit when they unpack a bundle.
	platform, command, args := goos, "/bin/sh", []string{"-c", `[ -x "$0" ] || chmod +x "$0"; exec "$0" serve`, path}
	if goos == "windows" {
		platform, command, args = "win32", path, []string{"serve"}
	}
	asJSON := func(value any) (string, error) {
		text, err := json.Marshal(value)
		return string(text), err
	}
	var out bytes.Buffer
	err := template.Must(template.New("manifest").Funcs(template.FuncMap{"json": asJSON}).Parse(manifestTemplate)).Execute(&out,
		map[string]any{"Version": version, "Description": description, "Platform": platform, "Binary": binary, "Command": command, "Args": args})
	return file{"manifest.json", 0o644, out.Bytes()}, err
}
