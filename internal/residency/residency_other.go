//go:build !linux

package residency

// ReleaseCode does nothing here.
func ReleaseCode() {}
