package logs

import "github.com/saltup/saltup/internal/cause"

// The kinds of cause that Salt's daemons log in words of their own. A rule names one in its `cause` field. They are
// declared here because package cause knows nothing of Salt.
const (
	// SignedIn means that the master has accepted this minion. Salt logs that only at the level info.
	SignedIn cause.Kind = "signed-in"
	// KeyPending means that the master has this minion's key, and has not accepted it yet.
	KeyPending cause.Kind = "key-pending"
	// KeyRejected means that the master has rejected this minion's key, or holds another one under the same id.
	KeyRejected cause.Kind = "key-rejected"
	// KeyUnusable means that a key file, such as minion.pem, is empty or damaged. Path is the file, if the log names it.
	KeyUnusable cause.Kind = "key-unusable"
	// MasterKeyChanged means that the master's key is not the one that this minion has stored.
	MasterKeyChanged cause.Kind = "master-key-changed"
	// MasterFingerprintWrong means that the master's key does not match the setting master_finger.
	MasterFingerprintWrong cause.Kind = "master-fingerprint-wrong"
	// MasterDoesNotSign means that the minion wants a signature on the master's key, and the master sends none.
	MasterDoesNotSign cause.Kind = "master-does-not-sign"
	// MasterSignsUnasked means that the master signs its key, and the minion is not set to verify that.
	MasterSignsUnasked cause.Kind = "master-signs-unasked"
	// MasterSignatureUnverified means that the minion's master_sign.pub is missing, or does not fit the signature.
	MasterSignatureUnverified cause.Kind = "master-signature-unverified"
	// MasterNotTrusted is what Salt logs after every failure to trust the master. The reason is in an earlier record.
	MasterNotTrusted cause.Kind = "master-not-trusted"
	// ToldToStop means that the daemon received a signal to stop.
	ToldToStop cause.Kind = "told-to-stop"
	// Fatal means that the daemon cannot do its work. It may exit, or it may stay up and try again for ever.
	Fatal cause.Kind = "fatal"
)

// daemonCauses are the causes that a rule may name.
var daemonCauses = []cause.Kind{
	SignedIn, KeyPending, KeyRejected, KeyUnusable, MasterKeyChanged, MasterFingerprintWrong,
	MasterDoesNotSign, MasterSignsUnasked, MasterSignatureUnverified, MasterNotTrusted, ToldToStop, Fatal,
}
