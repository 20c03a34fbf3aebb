package ui

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/saltup/saltup/doctor"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Detail  string `xml:",chardata"`
}

// writeJUnit writes a test case for each finding, and for each check that found no
// problem. A case fails exactly when it fails the run, so both tell the same story.
func writeJUnit(w io.Writer, r Report, failure string) error {
	suite := junitSuite{junitCounts: junitCounts{Name: r.command()}}
	for _, f := range r.Findings {
		c := junitCase{Class: "saltup.findings", Name: Label(f)}
		switch {
		case r.Fails(f):
			c.Failure = &junitOutcome{Message: f.Summary, Type: string(f.Severity), Detail: inFull(f)}
			suite.Failures++
		case f.Ignored:
			c.Skipped, c.Output = &junitOutcome{Message: "ignored: " + f.Summary}, inFull(f)
			suite.Skipped++
		default:
			c.Output = inFull(f)
		}
		suite.Cases = append(suite.Cases, c)
	}
	for _, check := range r.Checks {
		c := junitCase{Class: "saltup.checks", Name: check.ID}
		switch check.Status {
		case doctor.Problem:
			continue
		case doctor.Skipped, doctor.Failed:
			c.Skipped = &junitOutcome{Message: fmt.Sprintf("%s: %s", check.Status, check.Detail)}
			suite.Skipped++
		}
		suite.Cases = append(suite.Cases, c)
	}
	// An empty suite gets one case, because CI systems treat a report without any case as broken.
	if failure != "" || len(suite.Cases) == 0 {
		c := junitCase{Class: "saltup", Name: r.command()}
		if failure != "" {
			c.Error = &junitOutcome{Message: failure}
			suite.Errors++
		}
		suite.Cases = append(suite.Cases, c)
	}
	suite.Tests = len(suite.Cases)
	document, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suite junitSuite `xml:"testsuite"`
	}{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	if err != nil {
		return fmt.Errorf("write JUnit XML: %w", err)
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, document)
	return err
}

// inFull is a finding as the text format shows it in a pipe.
func inFull(f doctor.Finding) string {
	p := &Page{}
	p.finding(f)
	return strings.Join(p.Lines, "\n")
}
