package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"amkernel/internal/mcp/server"
	"amkernel/internal/output/artifact"
	"amkernel/internal/python/workspace"
	"amkernel/internal/run/kernel"
	"amkernel/internal/run/scheduler"
	"amkernel/internal/system/tempdir"
	"amkernel/internal/system/units"
)

// kernelFlags say how kernels run. They survive encoding/json, on their way to a shared host.
type kernelFlags struct {
	Cwd            string        `placeholder:"DIR" help:"The workspace (default: the client's project, else the current directory)."`
	Python         string        `placeholder:"PATH" help:"A program, a name or an environment's folder (default: the workspace's .venv, else the active environment, else PATH)."`
	PreviewBytes   units.Bytes   `default:"24000" help:"How much text one result may hold."`
	StoreBytes     units.Bytes   `default:"2GiB" help:"How much the artifact store may hold."`
	InterruptGrace units.Seconds `default:"10" help:"How long a cell past a limit may ignore the interrupt before its kernel is killed."`
	KillDetached   bool          `help:"Also end processes that have left the kernel's process group."`
	MaxKernels     int           `default:"16" help:"How many named kernels may exist at once."`
	Checkpoint     string        `enum:"auto,always,save,off" default:"auto" help:"When to take the checkpoints that 'restore' needs: auto, always, save or off."`
	IdleHibernate  units.Seconds `placeholder:"SECONDS" help:"Save a kernel that has been idle this long to a file, and end its process."`
	dataDirFlag
	sandboxFlags
	governFlags
}

func (f *kernelFlags) check() error {
	switch {
	case f.PreviewBytes < 256 || f.PreviewBytes > 512<<10:
		return errors.New("--preview-bytes must be from 256 to 512KiB")
	case f.StoreBytes < 1:
		return errors.New("--store-bytes must be above 0")
	case f.MaxKernels < 1 || f.MaxKernels > 1024:
		return errors.New("--max-kernels must be from 1 to 1024")
	}
	return nil
}

// An engine is a server wired to its kernels. Making one starts no Python and writes no file.
type engine struct {
	*server.Server
	flags   *kernelFlags
	common  *commonFlags
	kernels *kernel.Config
	closers []func() error // run once the kernels are gone
}

func newEngine(flags *kernelFlags, common *commonFlags) (*engine, error) {
	log, err := common.logger()
	if err := errors.Join(err, flags.check()); err != nil {
		return nil, err
	}
	temp := tempdir.New()
	store := artifact.NewStore(temp.Ensure, int64(flags.StoreBytes))
	e := &engine{flags: flags, common: common}
	e.kernels = &kernel.Config{
		Workspace: func() (string, error) { return workspace.Resolve(flags.Cwd) },
		Python:    flags.Python, PreviewBytes: int(flags.PreviewBytes), InterruptGrace: flags.InterruptGrace.Duration(),
		KillDetached: flags.KillDetached, Checkpoint: flags.Checkpoint, Store: store, Temp: temp, Log: log,
	}
	e.Server = &server.Server{
		Version: version, Store: store, PreviewBytes: int(flags.PreviewBytes), Log: log,
		Scheduler: scheduler.New(scheduler.Config{Kernel: e.kernels, MaxKernels: flags.MaxKernels, IdleHibernate: flags.IdleHibernate.Duration()}),
	}
	if err := errors.Join(flags.applySandbox(e), flags.applyGovernance(e)); err != nil {
		return nil, errors.Join(err, e.close())
	}
	return e, nil
}

// close ends the kernels and removes what they left.
func (e *engine) close() error {
	err := e.Scheduler.Close()
	for _, closer := range e.closers {
		err = errors.Join(err, closer())
	}
	return errors.Join(err, e.kernels.Temp.Close())
}

// run is the life of an engine: serve until that returns or ctx ends, then clean up, in a hurry if ctx has ended.
func (e *engine) run(ctx context.Context, serve func() error) error {
	defer context.AfterFunc(ctx, e.Scheduler.Abort)()
	return errors.Join(serve(), e.close())
}

// serveOne runs the engine for a single connection, and ends with it.
func (e *engine) serveOne(ctx context.Context, in io.Reader, out io.Writer, caller server.Caller) error {
	caller.EndOfInput = func() { _ = e.Scheduler.Close() }
	return e.run(ctx, func() error { return e.Serve(ctx, in, out, caller) })
}

// untilSignalled returns a context that ends on SIGINT, SIGTERM or SIGHUP.
func untilSignalled() (context.Context, context.CancelFunc) {
	// A closed pipe is an error to handle, not a reason to die. Ignoring the signal would be inherited.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}
