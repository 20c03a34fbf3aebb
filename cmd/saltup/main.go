// Saltup installs Salt, and finds out why it does not run.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/saltup/saltup/internal/detach"
)

func main() { os.Exit(run()) }

func run() int {
	// The daemons' users must be able to read the files that saltup, pip and the package managers create. Code that
	// writes a private file sets its mode explicitly.
	syscall.Umask(0o022)
	// By default SIGPIPE ends the process. With a handler, a write to a closed pipe only fails, and the work goes on.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// The signal handlers stay in place for the whole run, so that a second Ctrl-C cannot interrupt the undo.
	stopping := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // As under nohup.
		stopping = append(stopping, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stopping...)
	defer stop()
	a := newApp()
	if a.worker = detach.AsWorker(); a.worker == nil {
		return a.execute(ctx, os.Args[1:])
	}
	status := a.execute(ctx, a.worker.Args)
	a.worker.Report(status)
	return status
}
