package doctor

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"amkernel/internal/cli/settings"
	"amkernel/internal/cli/setup"
	"amkernel/internal/python/interpreter"
)

// checkClients reads entries and never runs them: a project's settings come with its checkout.
func (r *Report) checkClients(parser *kong.Kong) {
	targets := setup.Found(r.Workspace)
	if len(targets) == 0 {
		r.add("clients", note, "no MCP client was found", "amkernel install")
	}
	for _, target := range targets {
		status, detail, fix := r.judge(target, parser)
		r.add(target.Label(), status, target.Path+": "+detail, fix)
	}
}

func (r *Report) judge(target setup.Target, parser *kong.Kong) (status, detail, fix string) {
	edit := editor() + " " + setup.Quote(target.Path)
	entry, err := target.Entry()
	switch {
	case err != nil:
		return problem, err.Error(), edit
	case entry == nil:
		return note, "no entry for amkernel", target.InstallCommand(nil)
	case entry.Disabled:
		return note, "the entry is switched off", edit
	case entry.URL != "":
		return note, "the entry names a URL, which was not checked", ""
	case entry.Command == "":
		return problem, "the entry has no command", target.InstallCommand(nil)
	}
	self, _ := setup.Self()
	ours := entry.Runs(self) || strings.HasPrefix(filepath.Base(entry.Command), "amkernel")
	_, missing := exec.LookPath(entry.Command)
	if target.Substitutes(entry.Command) || !ours && missing == nil {
		return note, "the entry starts " + entry.Command + ", which was not checked", ""
	}
	flags, badFlags := setup.ParseServeFlags(parser, entry.Args)
	reinstall := target.InstallCommand(flags)
	switch {
	case missing != nil:
		return problem, entry.Command + " is not a program that can be run", reinstall
	case badFlags != nil:
		return problem, badFlags.Error(), edit
	}
	if detail, fix := r.faultInFlags(target, entry, flags); detail != "" {
		return problem, detail, fix
	}
	python, status, detail, fix := r.judgePython(target, entry, flags)
	if status == problem {
		return status, detail, fix
	}
	// The entry may be older than a setting, and a sandbox that was asked for by variable must not be silently off.
	for _, name := range setup.NeededVariables(parser) {
		if os.Getenv(name) != "" && target.Withholds(entry, name) {
			status = map[bool]string{true: problem, false: note}[strings.HasPrefix(name, settings.Variable(""))]
			return status, fmt.Sprintf("%s is set, but %s does not pass it on to the server", name, target.Title), reinstall
		}
	}
	switch {
	case status == note:
		return status, detail, fix
	case !filepath.IsAbs(entry.Command):
		return note, fmt.Sprintf("%s is not an absolute path, and %s may have another PATH than this shell", entry.Command, target.Title), reinstall
	case !entry.Runs(self):
		return note, fmt.Sprintf("the entry starts %s, not this program (%s)", entry.Command, self), reinstall
	case target.TooLax():
		return note, "the file has comments, trailing commas or a byte order mark, which " + target.Title + " may refuse", edit
	}
	return fine, strings.TrimSuffix(entry.String()+python+"; "+target.Caveat, "; "), ""
}

// faultInFlags checks the workspace, interpreter and files that the entry names, in its flags or in its env.
func (r *Report) faultInFlags(target setup.Target, entry *setup.Entry, flags []setup.Flag) (detail, fix string) {
	all := slices.Clone(flags)
	for _, name := range []string{"cwd", "python", "config", "policy"} {
		if setup.FlagValue(flags, "--"+name) == "" {
			all = append(all, setup.Flag{Name: "--" + name, Value: entry.Env[settings.Variable(name)]})
		}
	}
	name, err := target.Unmet(all)
	switch {
	case err == nil:
	case setup.FlagValue(flags, name) == "":
		return err.Error(), workspaceFix(err, editor()+" "+setup.Quote(target.Path)) // install would keep the env
	case name == "--config" || name == "--policy":
		return err.Error(), editor() + " " + setup.Quote(setup.FlagValue(flags, name)) // dropping it would drop its rules
	default:
		others := slices.DeleteFunc(slices.Clone(flags), func(flag setup.Flag) bool { return flag.Name == name })
		return err.Error(), workspaceFix(err, target.InstallCommand(others))
	}
	return "", ""
}

// judgePython looks for Python as the entry's server will: with the client's variables, which are not this terminal's.
func (r *Report) judgePython(target setup.Target, entry *setup.Entry, flags []setup.Flag) (python, status, detail, fix string) {
	environ := target.ServerEnviron(entry)
	setting := func(name string) (value string) {
		for _, variable := range environ {
			if rest, found := strings.CutPrefix(variable, settings.Variable(name)+"="); found {
				value = rest
			}
		}
		return cmp.Or(setup.FlagValue(flags, "--"+name), value)
	}
	dir, err := target.ServerWorkspace([]setup.Flag{{Name: "--cwd", Value: setting("cwd")}}, r.Workspace)
	choice := setting("python")
	if err != nil || setting("config") != "" || target.Substitutes(choice) {
		return "", fine, "", "" // only the client, or the file, knows
	}
	theirs, err := interpreter.FindIn(environ, choice, dir)
	ours, oursErr := interpreter.Find(choice, dir)
	others := slices.DeleteFunc(slices.Clone(flags), func(flag setup.Flag) bool { return flag.Name == "--python" })
	pin := target.InstallCommand(append(others, setup.Flag{Name: "--python", Value: ours.Path, HasValue: true}))
	switch {
	case oursErr != nil && err != nil:
		return "", problem, err.Error(), r.pythonFix(err, "")
	case err != nil:
		return "", problem, "with the variables that " + target.Title + " gives it, the server fails: " + err.Error(), pin
	case choice == "" && interpreter.MissedBy(environ, dir) != "":
		return "", note, fmt.Sprintf("%s will get %s, not this terminal's %s", target.Title, theirs.Path, ours.Path), pin
	case choice == "":
		python = "; it will use " + theirs.Path
	}
	return python, fine, "", ""
}

func editor() string {
	if runtime.GOOS == "windows" {
		return "notepad"
	}
	return cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
}
