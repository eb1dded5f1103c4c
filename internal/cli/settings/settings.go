// Package settings gives a flag that was not passed its value from the environment or the config file.
package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"

	"amkernel/internal/system/files"
)

// A Resolver is a kong.Resolver. The settings are the flags of serve, proxy and the root, in whichever command they appear.
type Resolver struct {
	flags map[string]*kong.Flag
	path  string
	file  map[string]entry
	err   error
}

// Variable is the name of a setting in the environment.
func Variable(flag string) string {
	return "AMKERNEL_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func (r *Resolver) Validate(*kong.Application) error { return nil }

// Err is what was wrong with the config file or a variable. Kong would blame it on whichever flag came first.
func (r *Resolver) Err() error { return r.err }

func (r *Resolver) Resolve(parsed *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if r.flags == nil {
		r.flags = settingsOf(parsed.Model)
		r.err = r.load(parsed)
	}
	if r.flags[flag.Name] == nil || flag.Tag.Has("nosetting") || r.err != nil {
		return nil, r.err
	}
	// An empty variable is unset: clients fill in blanks for options that their user left out.
	source, value := Variable(flag.Name), any(os.Getenv(Variable(flag.Name)))
	if value == "" {
		found, ok := r.file[flag.Name]
		if !ok {
			return nil, nil
		}
		source, value = fmt.Sprintf("%s:%d: %s", r.path, found.line, found.key), r.anchor(flag, found.value)
	}
	if err := check(flag, value); err != nil {
		r.err = fmt.Errorf("%s: %w", source, err)
	}
	return value, r.err
}

func settingsOf(app *kong.Application) map[string]*kong.Flag {
	flags := map[string]*kong.Flag{}
	for _, node := range append([]*kong.Node{app.Node}, app.Children...) {
		for _, flag := range node.Flags {
			if (node == app.Node || node.Name == "serve" || node.Name == "proxy") && flag != app.HelpFlag && !flag.Tag.Has("nosetting") {
				flags[flag.Name] = flag
			}
		}
	}
	return flags
}

func (r *Resolver) load(parsed *kong.Context) (err error) {
	r.path = os.Getenv(Variable("config"))
	for _, element := range parsed.Path {
		if element.Flag != nil && element.Flag.Name == "config" {
			r.path, _ = parsed.FlagValue(element.Flag).(string)
		}
	}
	if r.path == "" {
		return nil
	}
	if r.path, err = files.ExpandPath(r.path); err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	r.file, err = readFile(r.path, func(name string) bool { return r.flags[name] != nil && name != "config" })
	return err
}

// anchor makes a relative path start at the config file, since clients start us in a directory of their choosing.
func (r *Resolver) anchor(flag *kong.Flag, value any) any {
	if items, ok := value.([]any); ok {
		for i := range items {
			items[i] = r.anchor(flag, items[i])
		}
	}
	text, _ := value.(string)
	isPath := flag.PlaceHolder == "DIR" || flag.PlaceHolder == "FILE" || flag.PlaceHolder == "PATH"
	isCommand := flag.Name == "python" && !strings.ContainsAny(text, `/\`) && !strings.HasPrefix(text, ".")
	if text == "" || !isPath || isCommand || filepath.IsAbs(text) || strings.ContainsAny(text[:1], `~$"'/`) {
		return value
	}
	anchored, _ := filepath.Abs(filepath.Join(filepath.Dir(r.path), text))
	return anchored
}
