package tempdir

import (
	"fmt"
	"os"
)

// CheckPrivate fails unless dir is a directory, not a link to one.
// Windows keeps each user's temporary and data directories private by inheritance.
func CheckPrivate(dir string) error {
	info, err := os.Lstat(dir)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a directory", dir)
	}
	return err
}
