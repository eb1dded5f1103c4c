package doctor

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"amkernel/internal/cli/setup"
	"amkernel/internal/python/interpreter"
)

var notablePackages = []string{"numpy", "pandas", "polars", "pyarrow", "scipy", "matplotlib", "seaborn", "pillow", "scikit-learn", "torch", "dask", "pip"}

func (r *Report) checkPython(options Options) {
	choice := options.Python
	python, err := interpreter.Find(choice, r.Workspace)
	if err != nil {
		r.add("python", problem, err.Error(), r.pythonFix(err, choice))
		return
	}
	r.Python = &Python{Path: python.Path, Kind: python.Kind, Reason: python.Reason}
	r.add("python", fine, strings.TrimSuffix(python.Path+": "+python.Reason+". "+python.Others, ". "), "")

	started := time.Now()
	result, err := runCell("--cwd="+r.Workspace, "--python="+choice, "--config="+options.Config, "--data-dir="+options.DataDir)
	if err != nil {
		r.add("cell", problem, err.Error(), r.pythonFix(err, python.Path))
		return
	}
	r.Python.Version = result.Runtime.PythonVersion
	r.add("cell", fine, fmt.Sprintf("a new server ran a cell on Python %s and ended in %d ms", r.Python.Version, time.Since(started).Milliseconds()), "")
	r.checkInstalls(result.Result)

	r.Packages = map[string]string{}
	var installed []string
	for _, p := range result.Runtime.Packages {
		if p.Version != "" {
			r.Packages[p.Name] = p.Version
			installed = append(installed, p.Name+" "+p.Version)
		}
	}
	if r.Packages["numpy"] == "" && r.Packages["polars"] == "" {
		r.add("packages", note, strings.Join(append(installed, "no data libraries, which amkernel does not need but models reach for"), ", "), r.packagesFix(options))
	} else {
		r.add("packages", fine, strings.Join(installed, ", "), "")
	}
}

// pythonFix is the command that mends a failure to find or to start the interpreter that failed names.
func (r *Report) pythonFix(err error, failed string) string {
	machine, missing := interpreter.Installed(r.Workspace)
	broken, isBroken := errors.AsType[*interpreter.BrokenError](err)
	switch {
	case missing != nil && interpreter.FindUv() != "":
		return setup.Quote(interpreter.FindUv(), "python", "install", interpreter.RecommendedVersion)
	case missing != nil:
		return interpreter.InstallCommand()
	case isBroken:
		if _, err := os.Stat(broken.Prefix); err != nil { // a broken link, which venv does not replace
			return setup.Quote("rm", broken.Prefix) + " && " + setup.Quote(machine.Path, "-m", "venv", broken.Prefix)
		}
		return setup.Quote(machine.Path, "-m", "venv", "--clear", broken.Prefix)
	case failed != machine.Path:
		return setup.Quote("amkernel", "doctor", "--cwd", r.Workspace, "--python", machine.Path)
	}
	return interpreter.InstallCommand()
}

func (r *Report) checkInstalls(found installs) {
	where := "this Python's own environment"
	if found.Why != "" {
		where = fmt.Sprintf("%s, as this Python %s", found.Overlay, found.Why)
	}
	if found.Exists {
		r.Python.Overlay = found.Overlay
	} else if found.Why != "" {
		where += "; the first install makes it"
	}
	if found.Installer == "" {
		r.add("installs", note, "there is neither pip nor uv, so %pip cannot install packages", found.Fix)
	} else {
		r.add("installs", fine, "%pip installs with "+found.Installer+" into "+where, "")
	}
}

// packagesFix installs as a cell does, which leaves a system's Python alone.
func (r *Report) packagesFix(options Options) string {
	words := []string{"amkernel", "exec", "--cwd", r.Workspace}
	for _, flag := range [][]string{{"--python", options.Python}, {"--data-dir", options.DataDir}} {
		if flag[1] != "" {
			words = append(words, flag...)
		}
	}
	return setup.Quote(append(words, "pip install numpy pandas matplotlib")...)
}
