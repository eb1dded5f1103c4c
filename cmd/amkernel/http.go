package main

import "context"

type httpFlags struct{}

func (httpFlags) wantsHTTP() bool { return false }

func (*serveCommand) serveHTTP(context.Context, *commonFlags) error { return nil }
