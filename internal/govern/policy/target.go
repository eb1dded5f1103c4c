package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// checkGlob accepts a glob that makes sense for at least one of a rule's operations.
func checkGlob(operations []Operation, glob string) (err error) {
	if len(glob) > maxGlobBytes {
		return fmt.Errorf("longer than %d bytes", maxGlobBytes)
	}
	if strings.Count(strings.ReplaceAll(glob, "**", "*"), "*") > maxWildcards {
		return fmt.Errorf("more than %d wildcards", maxWildcards)
	}
	if glob[0] == '!' {
		return errors.New("globs cannot be negated; put a rule for the exception first")
	}
	for _, on := range operations {
		if _, err = translate(on, glob, string(filepath.Separator)); err == nil {
			break
		}
	}
	return err
}

// translate makes the expression for an operation's targets. What a glob names, it covers whole: a folder with its
// contents, a program with any arguments, a host with any port, a package with its modules, a server with its tools.
func translate(on Operation, glob, workspace string) (string, error) {
	choices, err := expandBraces(glob)
	if err != nil {
		return "", err
	}
	for i, choice := range choices {
		var within string
		switch on {
		case Connect:
			choices[i], err = hostPattern(choice, workspace)
			within = `(?::\d+)?`
		case Spawn:
			choices[i], err = commandPattern(choice, workspace)
			within = `(?: .*)?`
		case Import:
			choices[i], err = modulePattern(choice)
			within = `(?:\..*)?`
		case MCP:
			choices[i], err = wildcards(choice, ".")
			within = `(?:/.*)?`
		default:
			choices[i], err = pathPattern(choice, workspace)
			within = `(?:/.*)?`
		}
		if err != nil {
			return "", err
		}
		choices[i] += within
	}
	return strings.Join(choices, "|"), nil
}

func pathPattern(glob, workspace string) (string, error) {
	glob = strings.ReplaceAll(glob, `\`, "/")
	base := workspace
	if strings.HasPrefix(glob, "$") {
		return "", errors.New("variables are not expanded; use ~ for the home directory, or a path relative to the workspace")
	}
	if glob == "~" || strings.HasPrefix(glob, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		base, glob = home, glob[1:]
	} else if volume := filepath.VolumeName(glob); volume != "" {
		base, glob = volume+"/", glob[len(volume):]
	} else if strings.HasPrefix(glob, "/") {
		base = filepath.VolumeName(workspace) + "/"
	}
	var tail string
	for part := range strings.SplitSeq(glob, "/") {
		switch {
		case tail == "" && !strings.ContainsAny(part, "*?["):
			base = filepath.Join(base, part)
		case part == "" || part == ".":
		case part == "..":
			return "", errors.New(".. cannot follow a wildcard")
		case part == "**":
			tail += `(?:/.*)?`
		default:
			anyChar := `[^/]`
			if strings.Contains(part, "**") {
				anyChar = "."
			}
			pattern, err := wildcards(part, anyChar)
			if err != nil {
				return "", err
			}
			tail += "/" + pattern
		}
	}
	if resolved := resolve(base); resolved != base {
		return "(?:" + quotePath(base) + "|" + quotePath(resolved) + ")" + tail, nil
	}
	return quotePath(base) + tail, nil
}

func quotePath(path string) string {
	return regexp.QuoteMeta(strings.TrimSuffix(filepath.ToSlash(path), "/"))
}

// resolve follows the links in as much of path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

func commandPattern(glob, workspace string) (string, error) {
	program, arguments, hasArguments := strings.Cut(strings.Join(strings.Fields(glob), " "), " ")
	pattern, err := wildcards(program, `[^ ]`)
	if strings.ContainsAny(program, `/\`) {
		pattern, err = pathPattern(program, workspace)
	}
	if err != nil || !hasArguments {
		return pattern, err
	}
	arguments, err = wildcards(arguments, ".")
	if arguments == ".*" {
		return pattern, err // "git *" means bare "git" too
	}
	return pattern + " " + arguments, err
}

func hostPattern(glob, workspace string) (string, error) {
	if path, ok := strings.CutPrefix(glob, "unix:"); ok {
		pattern, err := pathPattern(path, workspace)
		return "unix:" + pattern + `(?:/.*)?`, err
	}
	if strings.ContainsAny(glob, "/ ") {
		return "", errors.New("write a host as example.com, *.example.com:443 or 10.0.*, not as a URL or a network")
	}
	glob = strings.ToLower(glob)
	if strings.Count(glob, ":") < 2 {
		return wildcards(glob, ".")
	}
	// An IPv6 address, whose brackets are no character class.
	address, port, _ := strings.Cut(strings.TrimPrefix(glob, "["), "]")
	address, addressErr := wildcards(address, ".")
	port, portErr := wildcards(port, ".")
	return `\[` + address + `\]` + port, errors.Join(addressErr, portErr)
}

func modulePattern(glob string) (string, error) {
	if strings.ContainsAny(glob, "/ :") {
		return "", errors.New("write a module as it is imported, such as urllib.request")
	}
	return wildcards(glob, ".")
}
