package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"os"
)

//go:embed launcher.js
var launcherScript []byte

const description = "A persistent Python kernel: variables, imports and data stay loaded between calls."

type object = map[string]any

// Node's names for Go's systems and processors.
var (
	nodePlatforms     = map[string]string{"linux": "linux", "darwin": "darwin", "windows": "win32"}
	nodeArchitectures = map[string]string{"amd64": "x64", "arm64": "arm64"}
)

// npmPackage returns a tarball under the name that `npm pack` would give it.
func npmPackage(name, version string, fields object, contents ...file) (file, error) {
	fields["name"], fields["version"] = name, version
	manifest, manifestErr := jsonFile("package.json", fields)
	data, err := tarGzip("package", append(contents, manifest))
	return file{name + "-" + version + ".tgz", 0o644, data}, errors.Join(manifestErr, err)
}

func platformPackage(version, goos, goarch string, contents ...file) (file, error) {
	platform, architecture := nodePlatforms[goos], nodeArchitectures[goarch]
	return npmPackage("amkernel-"+platform+"-"+architecture, version, object{
		"description": "The binary that the package amkernel runs on " + platform + " " + architecture + ".",
		"os":          []string{platform}, "cpu": []string{architecture}, "preferUnplugged": true,
	}, contents...)
}

// launcherPackage depends on every platform's package, of which npm installs the one that fits.
func launcherPackage(version, registryName string) (file, error) {
	platforms := object{}
	for _, platform := range nodePlatforms {
		for _, architecture := range nodeArchitectures {
			platforms["amkernel-"+platform+"-"+architecture] = version
		}
	}
	readme, err := os.ReadFile("README.md")
	if err != nil {
		return file{}, err
	}
	return npmPackage("amkernel", version, object{
		"description": description, "mcpName": registryName, "keywords": []string{"mcp", "python", "kernel"},
		"bin": object{"amkernel": "launcher.js"}, "engines": object{"node": ">=18"}, "optionalDependencies": platforms,
	}, file{"launcher.js", 0o755, launcherScript}, file{"README.md", 0o644, readme})
}

// registryEntry is the server's entry in the MCP registry, which checks its name against the npm package's mcpName.
func registryEntry(version, registryName string) (file, error) {
	return jsonFile("server.json", object{
		"$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
		"name":    registryName, "title": "AMKernel", "description": description, "version": version,
		"packages": []object{{
			"registryType": "npm", "identifier": "amkernel", "version": version, "runtimeHint": "npx",
			"transport":        object{"type": "stdio"},
			"packageArguments": []object{{"type": "positional", "value": "serve"}},
			"environmentVariables": []object{
				{"name": "AMKERNEL_CWD", "format": "filepath", "description": "The folder that code starts in. By default, the client's project."},
				{"name": "AMKERNEL_PYTHON", "description": "A Python program or environment. By default, the project's own, or else an installed Python."},
			},
		}},
	})
}

func jsonFile(name string, fields object) (file, error) {
	data, err := json.MarshalIndent(fields, "", "  ")
	return file{name, 0o644, append(data, '\n')}, err
}
