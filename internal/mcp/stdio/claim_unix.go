//go:build unix

package stdio

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Claim moves standard input and output to private descriptors and returns them. Descriptor 0 then reads the
// null device and 1 writes to standard error, so nothing stray can take from the wire or reach it.
func Claim() (in, out *os.File, err error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, nil, err
	}
	defer null.Close()
	inFD, inErr := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 3)
	outFD, outErr := unix.FcntlInt(1, unix.F_DUPFD_CLOEXEC, 3)
	if err := errors.Join(inErr, outErr, unix.Dup2(int(null.Fd()), 0), unix.Dup2(2, 1)); err != nil {
		return nil, nil, fmt.Errorf("claiming standard input and output: %w", err)
	}
	return os.NewFile(uintptr(inFD), "standard input"), os.NewFile(uintptr(outFD), "standard output"), nil
}
