// Package scenarios holds the tests that run unchanged on the stand-in and on real Salt: faults that the doctor
// must name, installs that must fail or warn, and healthy machines that must raise no alarm.
// docs/testing.md says how to run them and how to add one.
package scenarios
