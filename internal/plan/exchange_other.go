//go:build !linux

package plan

import "errors"

// exchange swaps two names in one step, which only Linux can.
func exchange(_, _ string) error { return errors.ErrUnsupported }
