//go:build !linux

package lab

import (
	"errors"
	"syscall"
)

func tiedToParent() *syscall.SysProcAttr { return nil }

func inNetwork(int, func() error) error { return errors.ErrUnsupported }
