// Package e2e tests the saltup program from outside, on the lab's throw-away
// machines. It has no code but its tests; docs/testing.md says how to run them.
package e2e
