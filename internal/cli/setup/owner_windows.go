package setup

import "io/fs"

// keepOwner has nothing to do here: a new file takes its permissions from its folder, as the original did.
func keepOwner(string, fs.FileInfo) {}
