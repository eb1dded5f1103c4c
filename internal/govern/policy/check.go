package policy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
	"unicode"

	"amkernel/internal/system/files"
	"amkernel/internal/system/tempdir"
	kernelpy "amkernel/kernel_py"
)

const (
	checkTimeout = time.Minute
	runChecker   = "import sys; sys.path.insert(0, sys.argv[1]); from amkernel._policy.check import main; main()"
)

// Finding is a syntax error in a script, or a rule that it meets.
type Finding struct {
	Line    int    `json:"line"`
	Verdict string `json:"verdict"` // "syntax error", an Action, or "may " and an Action
	Text    string `json:"text"`
}

// Check reads a script with the interpreter that would run it, whose grammar is the one that counts.
func (p *Policy) Check(script io.Reader, python, workspace string) ([]Finding, error) {
	source, err := io.ReadAll(io.LimitReader(script, files.MaxTextBytes+1))
	if err != nil {
		return nil, err
	}
	if len(source) > files.MaxTextBytes {
		return nil, errors.New("the script is larger than 1 MiB, the most that a cell can be")
	}
	config, err := json.Marshal(p.Compile(workspace))
	if err != nil {
		return nil, err
	}
	temp := tempdir.New()
	defer temp.Close()
	home, err := kernelpy.Unpack(temp.Ensure)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	// -I and -S keep the workspace's modules and the environment's start-up hooks from running.
	checker := exec.CommandContext(ctx, python, "-I", "-S", "-X", "utf8", "-W", "ignore", "-c", runChecker, home)
	checker.Dir, checker.Stderr = workspace, os.Stderr
	checker.Stdin = bytes.NewReader(bytes.Join([][]byte{config, source}, []byte("\n")))
	output, err := checker.Output()
	if err != nil {
		return nil, fmt.Errorf("%s could not check the script: %w", python, cmp.Or(ctx.Err(), err))
	}
	var findings []Finding
	err = json.Unmarshal(output, &findings)
	return findings, err
}

// Report prints findings as a compiler would, and returns an error if the script is sure to fail.
func Report(w io.Writer, name string, findings []Finding) error {
	var failure error
	for _, finding := range findings {
		if strings.ContainsFunc(finding.Text, func(r rune) bool { return !unicode.IsPrint(r) }) {
			finding.Text = strconv.Quote(finding.Text)
		}
		fmt.Fprintf(w, "%s:%d: %s: %s\n", name, finding.Line, finding.Verdict, finding.Text)
		switch finding.Verdict {
		case "syntax error":
			failure = fmt.Errorf("%s is not valid Python", name)
		case string(Deny):
			failure = fmt.Errorf("the policy denies something that %s does", name)
		}
	}
	if len(findings) == 0 {
		fmt.Fprintf(w, "%s: valid Python that visibly meets no rule\n", name)
	}
	return failure
}
