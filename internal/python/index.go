package python

import "strings"

// PipOption returns an option of `pip install`, such as "index-url", and the
// variable or the file that sets it. Both are empty for pip's default.
func (s *Site) PipOption(name string) (value, source string) {
	variable := "PIP_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	if value := s.host.Getenv(variable); value != "" {
		return value, variable
	}
	for _, file := range s.pipConfigs() {
		if set, ok := pipSetting(s.host.ReadText(file), name); ok {
			value, source = set, file
		}
	}
	return value, source
}
