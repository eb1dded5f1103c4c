package interpreter

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"amkernel/internal/system/files"
)

// condaNamed returns the folder of the conda, mamba or micromamba environment of that name, or "".
func (s *search) condaNamed(name string) string {
	if !filepath.IsLocal(name) || filepath.Base(name) != name {
		return ""
	}
	roots := s.expand("$CONDA_EXE/../..", "$MAMBA_ROOT_PREFIX", "~/miniforge3", "~/miniconda3", "~/anaconda3", "~/mambaforge", "~/micromamba",
		"~/.local/share/mamba", "~/.conda", "/opt/conda", "/opt/miniconda3", "/opt/anaconda3", "/opt/homebrew/Caskroom/mini*/base",
		"$ProgramData/miniforge3", "$ProgramData/miniconda3", "$ProgramData/anaconda3")
	var prefixes []string
	if name == "base" {
		prefixes = roots
	}
	parents := slices.Concat(filepath.SplitList(s.getenv("CONDA_ENVS_PATH")), filepath.SplitList(s.getenv("CONDA_ENVS_DIRS")))
	for _, root := range roots {
		parents = append(parents, filepath.Join(root, "envs"))
	}
	for _, parent := range parents {
		prefixes = append(prefixes, filepath.Join(parent, name))
	}
	// conda lists here each environment that it has made, wherever its settings put it.
	for _, list := range s.expand("~/.conda/environments.txt") {
		for line := range strings.Lines(files.Peek(list)) {
			if prefix := strings.TrimSpace(line); filepath.Base(prefix) == name || name == "base" && isCondaBase(prefix) {
				prefixes = append(prefixes, prefix)
			}
		}
	}
	for _, prefix := range prefixes {
		if filepath.IsAbs(prefix) && files.IsDir(filepath.Join(prefix, "conda-meta")) {
			return prefix
		}
	}
	return ""
}

func isCondaBase(prefix string) bool { return files.IsDir(filepath.Join(prefix, "condabin")) }

// declaredCondaEnvironments lists the environment that the project's environment.yml names.
func (s *search) declaredCondaEnvironments(dir string) []string {
	for _, file := range []string{"environment.yml", "environment.yaml"} {
		if name := declaredName(peekText(filepath.Join(dir, file))); name != "" && name != "base" {
			// A sandboxed cell may have written both the file and an environment inside the project.
			if prefix := s.condaNamed(name); prefix != "" && (dir == s.home || !slices.Contains(lineage(prefix), dir)) {
				return []string{prefix}
			}
		}
	}
	return nil
}

// declaredName reads the top-level `name:` of an environment file.
func declaredName(text string) string {
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\r' || r == '\n' }) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimRight(key, " ") == "name" {
			value, _, _ = strings.Cut(value, " #")
			return strings.Trim(strings.TrimSpace(value), `"'`)
		}
	}
	return ""
}

// activateConda sets what `conda activate` sets, but for PATH and the work of the activation scripts.
func (v *variables) activateConda(prefix string) {
	if v.hasActivated(prefix) {
		return // and the user may have changed a value since
	}
	configured := map[string]string{}
	for _, file := range slices.Sorted(slices.Values(matching(filepath.Join(prefix, "etc", "conda", "env_vars.d"), "*.json"))) {
		_ = json.Unmarshal([]byte(peekText(file)), &configured)
	}
	state := struct {
		Variables map[string]string `json:"env_vars"`
	}{configured}
	_ = json.Unmarshal([]byte(peekText(filepath.Join(prefix, "conda-meta", "state"))), &state)
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		if value := configured[name]; value != "***unset***" && name != "PATH" && name != "" && !strings.ContainsRune(name+value, 0) {
			v.set(name, value)
		}
	}
	name := prefix
	if isCondaBase(prefix) {
		name = "base"
	} else if filepath.Base(filepath.Dir(prefix)) == "envs" {
		name = filepath.Base(prefix)
	}
	v.set("CONDA_DEFAULT_ENV", name)
	v.set("CONDA_PREFIX", prefix)
	if pixi := filepath.Dir(filepath.Dir(prefix)); filepath.Base(pixi) == ".pixi" {
		v.set("PIXI_PROJECT_ROOT", filepath.Dir(pixi))
		v.set("PIXI_ENVIRONMENT_NAME", name)
	}
}

// hasActivated reports whether these are all the variables of a shell in which the environment is active. A client that
// forwards only the variables that name an environment does not forward CONDA_SHLVL.
func (v variables) hasActivated(prefix string) bool {
	return v.get("CONDA_SHLVL") != "" && files.Same(v.get("CONDA_PREFIX"), prefix)
}

// ActivationScripts lists, in order, the scripts of a conda environment's packages that end in extension, unless they
// have already made base.
func (p Python) ActivationScripts(base []string, extension string) []string {
	prefix, isConda := environmentOf(p.Path)
	if !isConda || (variables{list: base}).hasActivated(prefix) {
		return nil
	}
	return slices.Sorted(slices.Values(matching(filepath.Join(prefix, "etc", "conda", "activate.d"), "*"+extension)))
}
