package proxy

import "golang.org/x/sys/windows"

// noFollow opens a link itself, which then fails the test for a regular file.
const noFollow = windows.O_FILE_FLAG_OPEN_REPARSE_POINT

// makePrivate leaves the access list that the folder inherits from the user's profile.
func makePrivate(string) error { return nil }
