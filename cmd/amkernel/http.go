package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"amkernel/internal/app"
	"amkernel/internal/mcp/streamable"
	"amkernel/internal/mcp/streamable/httpguard"
	"amkernel/internal/python/workspace"
	"amkernel/internal/system/files"
	"amkernel/internal/system/units"
)

type httpFlags struct {
	HTTP         string        `name:"http" placeholder:"HOST:PORT" group:"HTTP" help:"Serve Streamable HTTP at /mcp on this address, instead of standard input."`
	TokenFile    string        `placeholder:"FILE" group:"HTTP" help:"Holds the bearer token; made if missing (default: 'http-token' in the data directory)."`
	TLSCert      string        `name:"tls-cert" placeholder:"FILE" group:"HTTP" help:"Serve HTTPS with this PEM certificate chain."`
	TLSKey       string        `name:"tls-key" placeholder:"FILE" group:"HTTP" help:"The certificate's PEM key."`
	HTTPInsecure bool          `name:"http-insecure" group:"HTTP" help:"Allow an address other than loopback without TLS."`
	HTTPHost     []string      `name:"http-host" placeholder:"NAME" group:"HTTP" help:"A further name that clients may use for this server."`
	HTTPIdle     units.Seconds `name:"http-idle" default:"120" group:"HTTP" help:"How long a connection may be idle or stalled."`
}

func (f httpFlags) wantsHTTP() bool { return f.HTTP != "" }

func (c *serveCommand) serveHTTP(ctx context.Context, common *commonFlags) error {
	if c.Share != "" {
		return errors.New("--http and --share do not go together: an HTTP server already shares its kernels among its clients")
	}
	config, err := c.guardConfig()
	if err := errors.Join(err, c.checkAgent()); err != nil {
		return err
	}
	// A person starts this server, and is there to read the error.
	if _, err := workspace.Resolve(c.Cwd); err != nil {
		return err
	}
	if config.Log, err = common.logger(); err != nil {
		return err
	}
	guard, err := httpguard.Listen(config)
	if err != nil {
		return err
	}
	defer guard.Close()
	a, err := common.newApp(&c.Settings, app.Options{PrivateFiles: []string{config.TokenFile, config.KeyFile}})
	if err != nil {
		return err
	}
	return a.Run(ctx, func() error {
		defer context.AfterFunc(ctx, guard.Close)()
		fmt.Fprintf(os.Stderr, "amkernel: serving %s with the token in %s\n", guard.URL, config.TokenFile)
		return guard.Serve(streamable.Handler(a.Server, c.caller()))
	})
}

func (c *serveCommand) guardConfig() (config httpguard.Config, err error) {
	config = httpguard.Config{Address: c.HTTP, TokenFile: c.TokenFile, CertFile: c.TLSCert, KeyFile: c.TLSKey,
		Insecure: c.HTTPInsecure, Hosts: c.HTTPHost, Idle: c.HTTPIdle.Duration()}
	for _, path := range []*string{&config.TokenFile, &config.CertFile, &config.KeyFile} {
		if *path, err = files.ExpandPath(*path); err != nil {
			return config, err
		}
	}
	if config.TokenFile == "" {
		var dir string
		dir, err = c.ResolveDataDir()
		config.TokenFile = filepath.Join(dir, "http-token")
	}
	return config, err
}
