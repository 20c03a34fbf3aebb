package scenarios

// notYet names the scenarios that saltup does not pass. They still run, and must still prove their fault.
// Those about a pending key or a daemon that has just started pass only when the daemon is quick enough.
func notYet() []string {
	return []string{}
}
