package salt

import (
	"encoding/json"
	"fmt"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
)

// Record holds what the user asked for when saltup installed or adopted Salt. It is stored in the receipt, so its JSON
// field names must not change. Its URLs hold no password.
type Record struct {
	Method  string `json:"method,omitempty"`
	Version string `json:"version,omitempty"`
	// Request is the version as it was asked for: "latest", "lts", a line or a release.
	Request string   `json:"request,omitempty"`
	Roles   []string `json:"roles,omitempty"`
	// Proxies are the ids of the proxy minions, and User is the account that the daemons were asked to work as.
	Proxies []string `json:"proxies,omitempty"`
	User    string   `json:"user,omitempty"`
	// Masterless is whether the minion has no daemon.
	Masterless bool `json:"masterless,omitempty"`
	// Pip holds the extra libraries, to restore after an upgrade. After an
	// uninstall, it is all that the record holds.
	Pip []string `json:"pip,omitempty"`
	// Repo is empty for Salt's own repository.
	Repo string `json:"repo,omitempty"`
	// KeyFingerprint is what the signing key of that repository must match.
	KeyFingerprint string `json:"key_fingerprint,omitempty"`
	// KeepRepos is whether packages come only from the repositories that the machine has.
	KeepRepos bool `json:"keep_repos,omitempty"`
	// From is the archive of an install with no network, and SHA256 its digest.
	From   string `json:"from,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	// RequiredSHA256 is the last digest that the user gave for a download.
	RequiredSHA256 string `json:"required_sha256,omitempty"`
	// Python is the interpreter that the user chose for a venv.
	Python string `json:"python,omitempty"`
	// Dir is the onedir or the venv.
	Dir string `json:"dir,omitempty"`
	// IndexURL is the package index that was asked for, if any.
	IndexURL string `json:"index_url,omitempty"`
	GitURL   string `json:"git_url,omitempty"`
	GitRef   string `json:"git_ref,omitempty"`
	// Previous is the record from before the last upgrade, or nil. Its Dir is where that release is kept.
	Previous *Record `json:"previous,omitempty"`
}

// RecordOf returns the record in a receipt: the zero one when it holds none.
func RecordOf(receipt *plan.Receipt) (Record, error) {
	var record Record
	if len(receipt.Install) == 0 {
		return record, nil
	}
	if err := json.Unmarshal(receipt.Install, &record); err != nil {
		return Record{}, fmt.Errorf("the receipt in %s is damaged (%w). Restore it, or move it away and run the command again",
			plan.StateDir, err)
	}
	return record, nil
}

// ReadRecord returns this machine's record. It reports false when saltup has
// installed nothing here, or its receipt cannot be read.
func ReadRecord(h *host.Host) (Record, bool) {
	receipt, err := plan.ReadReceipt(h)
	if err != nil {
		return Record{}, false
	}
	record, _ := RecordOf(receipt)
	return record, record.Method != ""
}
