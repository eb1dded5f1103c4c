package live

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"
)

// refusalTime is how long an opener gets to fail. One that is still running by then is the browser itself.
const refusalTime = time.Second

// Open shows a URL in the user's browser: the program that BROWSER names, else the system's choice.
func Open(url string) error {
	var command *exec.Cmd
	switch chosen := filepath.SplitList(os.Getenv("BROWSER")); {
	case len(chosen) > 0:
		command = exec.Command(chosen[0], url)
	case runtime.GOOS == "darwin":
		command = exec.Command("/usr/bin/open", url)
	case runtime.GOOS == "windows":
		command = exec.Command(filepath.Join(os.Getenv("SystemRoot"), "System32", "rundll32.exe"), "url.dll,FileProtocolHandler", url)
	default:
		command = exec.Command("xdg-open", url)
	}
	detach(command)
	if err := command.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	select {
	case err := <-ended:
		if err != nil {
			return fmt.Errorf("%s failed: %w", command.Args[0], err)
		}
	case <-time.After(refusalTime):
	}
	return nil
}
