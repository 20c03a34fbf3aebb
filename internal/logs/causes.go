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
	// MasterTooOld means that the master answers a sign-in without the session key that this minion needs.
	MasterTooOld cause.Kind = "master-too-old"
	// SignInRefused means that the master does not take the minion's protocol, or its algorithms.
	SignInRefused cause.Kind = "sign-in-refused"
	// NoAnswer means that a request to the master has timed out, or that no master was found.
	NoAnswer cause.Kind = "no-answer"
	// SignInFailed means that an attempt to sign in ended in an exception, and that the minion will try again.
	SignInFailed cause.Kind = "sign-in-failed"
	// MinionTurnedAway means that a master has dropped a minion's request, for another reason than its key.
	MinionTurnedAway cause.Kind = "minion-turned-away"
	// WorkFailed means that a minion could not take or start a job, or that one of a daemon's processes has crashed.
	WorkFailed cause.Kind = "work-failed"
	// GrainFailed means that a grain's function has raised an exception, so that the minion lacks its grains.
	GrainFailed cause.Kind = "grain-failed"
	// ToldToStop means that the daemon received a signal to stop.
	ToldToStop cause.Kind = "told-to-stop"
	// Fatal means that the daemon cannot do its work. It may exit, or it may stay up and try again for ever.
	Fatal cause.Kind = "fatal"
)

// daemonCauses are the causes that a rule may name.
var daemonCauses = []cause.Kind{
	SignedIn, KeyPending, KeyRejected, KeyUnusable, MasterKeyChanged, MasterFingerprintWrong,
	MasterDoesNotSign, MasterSignsUnasked, MasterSignatureUnverified, MasterNotTrusted, ToldToStop, Fatal,
	MasterTooOld, SignInRefused, NoAnswer, SignInFailed, MinionTurnedAway, WorkFailed, GrainFailed,
}
