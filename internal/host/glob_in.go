package host

// GlobIn is Glob for a pattern under a directory whose own name must not be read as a pattern.
func (h *Host) GlobIn(dir, pattern string) []string { return h.Glob(QuoteGlob(dir) + "/" + pattern) }
