package repo

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"

	"github.com/saltup/saltup/internal/text"
)

// VerifyInline checks a file that holds both a text and its signature, as apt's InRelease does, and returns the text.
// Like apt, it refuses anything before or after the signed part.
func (k Key) VerifyInline(file []byte) ([]byte, error) {
	block, rest := clearsign.Decode(file)
	if block == nil || !bytes.HasPrefix(file, []byte(armorStart)) || len(bytes.TrimSpace(rest)) > 0 {
		return nil, errors.New("it is not one signed text")
	}
	return block.Plaintext, k.verify(func(keys openpgp.KeyRing) (*openpgp.Entity, error) { return block.VerifySignature(keys, nil) })
}

// VerifyDetached checks a file against a signature that is kept beside it, armored or binary.
func (k Key) VerifyDetached(file, signature []byte) error {
	binary, err := dearmor(signature)
	if err != nil {
		return fmt.Errorf("its signature is damaged: %w", err)
	}
	return k.verify(func(keys openpgp.KeyRing) (*openpgp.Entity, error) {
		return openpgp.CheckDetachedSignature(keys, bytes.NewReader(file), bytes.NewReader(binary), nil)
	})
}

// KeyDoesNotFit reports whether a verification failed because another key, or one that is no longer valid, made the signature.
// Its other failures may only mean that this library is stricter than the package manager.
func KeyDoesNotFit(err error) bool {
	return errors.Is(err, pgperrors.ErrUnknownIssuer) || errors.Is(err, pgperrors.ErrKeyExpired) || errors.Is(err, pgperrors.ErrKeyRevoked)
}

func (k Key) verify(check func(openpgp.KeyRing) (*openpgp.Entity, error)) error {
	keys, err := openpgp.ReadKeyRing(bytes.NewReader(k.Binary))
	if err == nil {
		_, err = check(keys)
	}
	if err != nil {
		return fmt.Errorf("it has no valid signature by the key %s (%w)", text.List(k.Fingerprints, "or"), err)
	}
	return nil
}
