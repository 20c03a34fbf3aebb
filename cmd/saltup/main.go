// Saltup installs Salt, and finds out why it does not run.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func main() { os.Exit(run()) }

func run() int {
	// What saltup, pip and the package managers make must be readable by the
	// daemons' users. Private files get their mode by name.
	syscall.Umask(0o022)
	// With a handler, a write to a closed pipe fails and the work goes on.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// The handlers stay for the whole run: a second Ctrl-C must not cut the undo short.
	stopping := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // As under nohup.
		stopping = append(stopping, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stopping...)
	defer stop()
	return newApp().execute(ctx, os.Args[1:])
}
