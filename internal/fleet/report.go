// Package fleet reads the documents that saltup wrote on many hosts, and groups
// the hosts by what is wrong with them.
package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/text"
)

// report is what a summary needs of one host's document: that of doctor, explain
// or a change, or the one that the playbook writes for a host out of reach.
type report struct {
	Schema      *int              `json:"schema"`
	Error       string            `json:"error"`
	Unreachable bool              `json:"unreachable"`
	Host        detect.Platform   `json:"host"`
	Findings    []finding.Finding `json:"findings"`
	Changed     bool              `json:"changed"`
	DryRun      bool              `json:"dry_run"`
}

// parse reads one host's document. It returns an error for any document that it does not fully understand, so that
// such a host is never counted as healthy.
func parse(data []byte) (report, error) {
	content := text.Decode(data)
	if strings.TrimSpace(content) == "" {
		return report{}, errors.New("it is empty")
	}
	var r report
	err := json.Unmarshal([]byte(content), &r)
	var syntax *json.SyntaxError
	var mistyped *json.UnmarshalTypeError
	switch {
	case errors.As(err, &syntax):
		line := 1 + strings.Count(content[:min(int(syntax.Offset), len(content))], "\n")
		return report{}, fmt.Errorf("it is not JSON: line %d: %w", line, err)
	case r.Schema == nil:
		return report{}, errors.New(`it has no "schema", so saltup did not write it`)
	case *r.Schema > 1:
		return report{}, fmt.Errorf("it has schema %d, which needs a newer saltup", *r.Schema)
	case errors.As(err, &mistyped):
		return report{}, fmt.Errorf("its %q cannot be a JSON %s", mistyped.Field, mistyped.Value)
	case err != nil:
		return report{}, err
	case *r.Schema < 1:
		return report{}, fmt.Errorf("it has schema %d, which saltup never wrote", *r.Schema)
	case r.Findings == nil && r.Error == "" && !r.Unreachable:
		return report{}, errors.New(`it has no "findings": save the output of doctor --json or install --json`)
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		f.Severity = finding.Severity(strings.ToLower(string(f.Severity)))
		if f.Kind == "" || f.Severity != finding.Error && f.Severity != finding.Warning && f.Severity != finding.Info {
			return report{}, fmt.Errorf("its finding %d has no kind, or no known severity", i+1)
		}
	}
	return r, nil
}

// problems returns the errors and warnings. A failure that no finding explains is
// one too.
func (r report) problems(ignore func(finding.Finding) bool) []finding.Finding {
	var problems []finding.Finding
	explained := false
	for _, f := range r.Findings {
		if f.Severity != finding.Info {
			f.Ignored = f.Ignored || ignore(f)
			problems = append(problems, f)
			explained = explained || f.Severity == finding.Error && !f.Ignored
		}
	}
	if r.Error != "" && !explained {
		first, _, _ := strings.Cut(strings.TrimSpace(r.Error), "\n")
		problems = append(problems, finding.Finding{Kind: runFailed, Severity: finding.Error, Summary: first})
	}
	return problems
}

func (r report) platform() string {
	if r.Host.ID == "" {
		return ""
	}
	return strings.TrimSuffix(r.Host.String(), " on ")
}
