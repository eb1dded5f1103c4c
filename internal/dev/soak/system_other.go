//go:build !linux

package main

import "errors"

var errNotLinux = errors.New("the soak follows processes through /proc, so it runs on Linux only")

func adoptOrphans() error { return errNotLinux }

func reapOrphans() {}

func limitDescriptors(int, uint64) (uint64, error) { return 0, errNotLinux }
