package fetch

import (
	"encoding/hex"
	"fmt"
	"strings"
)

// ParseDigest reads a SHA-256 digest as people paste it, and returns it in lower case.
func ParseDigest(s string) (string, error) {
	digest := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "sha256:")
	if sum, err := hex.DecodeString(digest); err != nil || len(sum) != 32 {
		return "", fmt.Errorf("%q is not a SHA-256 digest, which is 64 hexadecimal digits", s)
	}
	return digest, nil
}
