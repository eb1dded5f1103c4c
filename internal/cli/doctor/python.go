package doctor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"amkernel/internal/cli/setup"
	"amkernel/internal/python/interpreter"
)

var notablePackages = []string{"numpy", "pandas", "polars", "pyarrow", "scipy", "matplotlib", "seaborn", "pillow", "scikit-learn", "torch", "dask", "pip"}

func (r *Report) checkPython(choice, config string) {
	python, err := interpreter.Find(choice, r.Workspace)
	if err != nil {
		r.add("python", problem, err.Error(), r.pythonFix(err, choice))
		return
	}
	r.Python = &Python{Path: python.Path, Kind: python.Kind, Reason: python.Reason}
	r.add("python", fine, python.Path+": "+python.Reason, "")

	started := time.Now()
	result, err := runCell("--cwd="+r.Workspace, "--python="+choice, "--config="+config)
	if err != nil {
		r.add("cell", problem, err.Error(), r.pythonFix(err, python.Path))
		return
	}
	r.Python.Version = result.Runtime.PythonVersion
	r.add("cell", fine, fmt.Sprintf("a new server ran a cell on Python %s and ended in %d ms", r.Python.Version, time.Since(started).Milliseconds()), "")

	r.Packages = map[string]string{}
	var installed []string
	for _, p := range result.Runtime.Packages {
		if p.Version != "" {
			r.Packages[p.Name] = p.Version
			installed = append(installed, p.Name+" "+p.Version)
		}
	}
	if r.Packages["numpy"] == "" && r.Packages["polars"] == "" {
		r.add("packages", note, strings.Join(append(installed, "no data libraries, which amkernel does not need but models reach for"), ", "), r.packagesFix())
	} else {
		r.add("packages", fine, strings.Join(installed, ", "), "")
	}
}

// pythonFix is the command that mends a failure to find or to start the interpreter that failed names.
func (r *Report) pythonFix(err error, failed string) string {
	machine, missing := interpreter.Installed(r.Workspace)
	broken, isBroken := errors.AsType[*interpreter.BrokenError](err)
	switch {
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

// packagesFix installs into an environment: a system's Python often refuses pip, and is better left alone.
func (r *Report) packagesFix() string {
	python, first := r.Python.Path, ""
	if r.Python.Kind == interpreter.System {
		venv := filepath.Join(r.Workspace, ".venv")
		first, python = setup.Quote(python, "-m", "venv", venv)+" && ", filepath.Join(venv, "bin", "python")
		if runtime.GOOS == "windows" {
			python = filepath.Join(venv, "Scripts", "python.exe")
		}
	} else if r.Packages["pip"] == "" {
		first = setup.Quote(python, "-m", "ensurepip") + " && "
	}
	return first + setup.Quote(python, "-m", "pip", "install", "numpy", "pandas", "matplotlib")
}
