package main

import (
	"fmt"
	"log/slog"
	"os"

	"amkernel/internal/system/files"
)

type logFlags struct {
	LogLevel string `enum:"debug,info,warn,error" default:"warn" help:"debug, info, warn or error."`
	LogFile  string `placeholder:"FILE" help:"Append the log to this file instead of standard error."`
}

// logger opens the log file, which stays open until the process ends.
func (f logFlags) logger() (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(f.LogLevel)); err != nil {
		return nil, err
	}
	out := os.Stderr
	if f.LogFile != "" {
		path, err := files.ExpandPath(f.LogFile)
		if err == nil {
			out, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		}
		if err != nil {
			return nil, fmt.Errorf("--log-file: %w", err)
		}
	}
	return slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: level})), nil
}
