//go:build !linux

package host

import "errors"

// Exchange swaps two names in one step, which only Linux can.
func Exchange(_, _ string) error { return errors.ErrUnsupported }
