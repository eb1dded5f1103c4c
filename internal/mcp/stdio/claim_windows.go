package stdio

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/windows"
)

// Claim takes standard input and output for the wire and returns them. The standard handles then lead to the
// null device and to standard error, so nothing stray can take from the wire or reach it.
func Claim() (in, out *os.File, err error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, nil, err
	}
	in, out = os.Stdin, os.Stdout
	os.Stdin, os.Stdout = null, os.Stderr
	if err := errors.Join(
		windows.SetStdHandle(windows.STD_INPUT_HANDLE, windows.Handle(null.Fd())),
		windows.SetStdHandle(windows.STD_OUTPUT_HANDLE, windows.Handle(os.Stderr.Fd())),
	); err != nil {
		return nil, nil, fmt.Errorf("claiming standard input and output: %w", err)
	}
	return in, out, nil
}
