package environments

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"amkernel/internal/python/interpreter"
	"amkernel/internal/system/files"
	"amkernel/internal/system/proctree"
)

// Activate gives spec the variables that a conda environment's activation scripts leave, unless they have made inherited.
func Activate(spec *proctree.Spec, python interpreter.Python, inherited []string) error {
	scripts := python.ActivationScripts(inherited, ".bat")
	if len(scripts) == 0 {
		return nil
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	const variable = "_AMKERNEL_SCRIPT_" // a path in a variable needs no escaping
	cmd := exec.CommandContext(ctx, filepath.Join(system, "cmd.exe"))
	cmd.Dir, cmd.Env, cmd.WaitDelay = spec.Dir, slices.Clone(spec.Env), time.Second
	var calls string
	for i, script := range scripts {
		cmd.Env = append(cmd.Env, fmt.Sprintf("%s%d=%s", variable, i, script))
		calls += fmt.Sprintf(`call "%%%s%d%%" >nul 2>&1 & `, variable, i)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /u /s /c "` + calls + `set"`, CreationFlags: windows.CREATE_NO_WINDOW}
	output, err := cmd.Output()
	if err == nil {
		output, err = files.ReadTextFrom(bytes.NewReader(append([]byte{0xFF, 0xFE}, output...)), "the list of variables") // /u writes UTF-16
	}
	if err != nil {
		return fmt.Errorf("running the activation scripts in %s: %w", filepath.Dir(scripts[0]), err)
	}
	for line := range strings.Lines(string(output)) {
		if strings.Index(line, "=") > 0 && !strings.HasPrefix(line, variable) {
			spec.Env = append(spec.Env, strings.TrimRight(line, "\r\n")) // the last of a name wins
		}
	}
	return nil
}
