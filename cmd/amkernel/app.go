package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"amkernel/internal/app"
)

func (f *commonFlags) newApp(settings *app.Settings, options app.Options) (_ *app.App, err error) {
	if options.Log, err = f.logger(); err != nil {
		return nil, err
	}
	options.Version, options.PrivateFiles = version, append(options.PrivateFiles, f.Config, f.LogFile)
	return app.New(settings, options)
}

// untilSignalled returns a context that ends on SIGINT, SIGTERM or SIGHUP.
func untilSignalled() (context.Context, context.CancelFunc) {
	// A closed pipe is an error to handle, not a reason to die. Ignoring the signal would be inherited.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}
