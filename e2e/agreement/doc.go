// Package agreement tests that the doctor, given a broken machine, and explain, given what the program printed there,
// name the same fault and the same remedy.
package agreement
