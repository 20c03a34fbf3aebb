package explain

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// judgeNoPip tells apart the causes of "An importable Python pip module is required".
func inferNoPip(lc lineContext) *draft {
	t := lc.target()
	t.PythonVersion = cmp.Or(t.PythonVersion, lc.captures["major_number"])
	python := strings.Replace(pythonName(t), "its Python", "Salt's Python", 1)
	if version := lc.capture("pip_version"); version != "" {
		remember(lc.machine.libraryVersions, "pip", version)
	}
	if d := reportedConflict(lc, t, remedy.ByModule("pip")); d != nil {
		d.finding.Kind = finding.PipUnusable
		return d
	}
	const binEnv = "Salt imports pip itself, so bin_env and a working pip command do not help."
	theirs := cmp.Or(lc.capture("pip_python_version"), dotted(lc.capture("pip_flavour_number")))
	ours := cmp.Or(t.Minor(), t.PythonVersion)
	if theirs != "" && ours != "" && !samePython(theirs, ours) {
		return newDraft(finding.InterpreterMismatch, "pip", "pip is installed for Python "+theirs+", but Salt runs on "+python, because(binEnv, remedy.InstallPip(t)))
	}
	first := "pip is installed for another Python than Salt's, or not at all"
	if theirs != "" && ours == "" {
		first += " (the pip in this log belongs to Python " + theirs + ")"
	}
	return newDraft(finding.PipUnusable, "pip", "pip does not import in "+python, advise(binEnv+" Salt discards the exception, so the log cannot decide. Likely causes, in order: "+first+
		"; pip is too new for this Salt; a library in /usr/local, such as urllib3, hides the one that pip needs. On that machine, the doctor repeats the import and shows the exception.",
		lc.doctorCommand())).ranked(logs.Effect)
}

func pipStateMissing(lc lineContext) *draft {
	if lc.line.debug {
		return nil
	}
	return newDraft(finding.PipUnusable, "pip", "Salt's pip module did not load",
		advise("Likely causes, in order: pip is not installed for the Python that Salt runs on; pkg_resources (from setuptools) is not; one of them fails to import. On that machine, the doctor shows the exception.",
			lc.doctorCommand("--module", "pip"))).ranked(logs.Effect)
}

var (
	noPipFor = regexp.MustCompile(`(/\S+): No module named`)
	pipClass = regexp.MustCompile(`'(?:Install|Parsed)?Requirement'(?: object)? has no attribute|InstallRequirement\.\w+\(\) got`)
)

// brokenPip explains an exception that means that pip itself does not run.
func brokenPip(lc lineContext, c cause.Cause) *draft {
	t, home, blame := lc.target(), lc.stack.programLocation(), lc.stack.blamedFrame()
	if m := noPipFor.FindStringSubmatch(lc.line.text); m != nil {
		t, home = lc.targetAt(m[1]), locate(m[1])
	}
	broken := lc.stack.changedInterface() || (t.Owner == remedy.Onedir && slices.Contains([]string{"AssertionError", "TypeError", "AttributeError"}, lc.stack.exception.Type))
	_, inPip := lc.stack.lastIn(func(f frame) bool { return f.at.pkg == "pip" && !strings.Contains(f.at.path, "in_process") })
	// Salt's pip states reach into pip's classes.
	inClass := pipClass.MatchString(lc.stack.exception.Message) && lc.machine.has("salt")
	inState := (broken && c.Module == "" && strings.HasSuffix(blame.at.path, "/salt/states/pip_state.py")) ||
		(c.Package() == "pip" && c.Module != "pip" && blame.at.pkg == "salt")
	switch {
	case (inClass || inState) && t.Owner == remedy.Onedir:
		return onedirPipBroken(lc)
	case inClass, inState:
		d := newDraft(finding.PipUnusable, "pip", "The installed pip is too new or too old for this Salt",
			advise("Salt imports pip's internals, which change between releases. Upgrade Salt, or go back to the pip that it was released with.", lc.doctorCommand()))
		d.neverHarmless = true
		return d
	case c.Module == "pip" && c.Name == "" && home.kind == venvDir:
		return newDraft(finding.BrokenVenv, home.root, "The venv "+home.root+" has no pip",
			because("Either it was made without one, or its Python was upgraded; in that case make the venv again.", remedy.InstallPip(t)))
	case c.Module == "pip" && c.Name == "":
		d := newDraft(finding.PipUnusable, "pip", "pip is not installed for "+pythonName(t), remedy.InstallPip(t))
		if t.Owner == "" && home.path != "" {
			// The distribution's pip would not serve a Python from somewhere else.
			d.withholdChanges(lc.doctorCommand())
		}
		return d
	case c.Package() != "pip" && !strings.Contains(lc.stack.exception.Message, "'pip==") && (!broken || !inPip || (blame.at.pkg != "pip" && blame.at.pkg != "relenv")):
		return nil
	case c.Module != "" && c.Package() != "pip" && c.Name == "" && remedy.SplitOff(t, c.Module) != "":
		return nil
	case t.Owner == remedy.Onedir:
		return onedirPipBroken(lc)
	}
	return newDraft(finding.PipUnusable, "pip", "pip itself does not run on "+pythonName(t),
		advise("Likely causes, in order: pip was upgraded with pip, and the old launcher or this Python does not fit the new one; an old copy in /usr/local or ~/.local hides the distribution's; its files are damaged. "+
			"Remove the extra copy and reinstall the distribution's pip; in a venv, make the venv again.", lc.doctorCommand()))
}

func onedirPipBroken(lc lineContext) *draft {
	return newDraft(finding.PipUnusable, "pip", "The onedir's pip crashes, and salt-pip with it",
		advise("The onedir patches its pip, and works only with the one that it shipped with: never upgrade that. Upgrade or reinstall Salt, and remove any pip from the extras. "+
			"Known cases are source builds in 3006.6 to 3006.8 (mended in 3006.9) and pip 25.3 in 3006.16 (mended in 3006.17).", lc.doctorCommand()))
}

var pythonInName = regexp.MustCompile(`python(\d(?:\.\d+)?)$`)

// interpreter describes the Python at a path that the log names.
func (lc lineContext) targetAt(name string) remedy.Target {
	p := locate(name)
	t := remedy.Target{Python: name, Family: lc.machine.family()}
	if m := pythonInName.FindStringSubmatch(name); m != nil {
		t.PythonVersion = m[1]
	}
	t.Owner = map[dirKind]remedy.Owner{systemDir: remedy.Distribution, onedirDir: remedy.Onedir, venvDir: remedy.Venv,
		standaloneDir: remedy.Pip, condaDir: remedy.Conda}[p.kind]
	if p.kind == localDir && t.Family == "freebsd" {
		t.Owner = remedy.Distribution
	}
	if t.Owner == remedy.Venv || t.Owner == remedy.Conda {
		t.Root = p.root
	}
	return t
}

var (
	projectName = regexp.MustCompile(`^[A-Za-z][\w.-]*`)
	takesValue  = regexp.MustCompile(`^(?:-[rcite]|--(?:requirement|constraint|index-url|extra-index-url|target|proxy|trusted-host))$`)
)

// wanted returns the libraries that the last pip command or state asked for.
func (lc lineContext) requestedLibraries() []remedy.Library {
	var libraries []remedy.Library
	words := strings.Fields(strings.NewReplacer("'", "", `"`, "", ",", " ", "]", " ;", ". ", " ; ").Replace(cmp.Or(lc.captures["wanted_text"], lc.line.capturesBefore["wanted_text"])))
	for i, word := range words {
		if strings.ContainsAny(word[:1], ";&|#2") {
			break
		}
		name := strings.TrimRight(projectName.FindString(word), ".")
		if name != "" && !strings.Contains(word, "/") && (i == 0 || !takesValue.MatchString(words[i-1])) {
			libraries = append(libraries, remedy.ByProject(name))
		}
	}
	return libraries
}

func inferExternallyManaged(lc lineContext) *draft {
	libraries := lc.requestedLibraries()
	t := remedy.Target{Owner: remedy.Distribution, Family: lc.machine.family(), PythonVersion: cmp.Or(lc.capture("marker_version"), lc.capture("python_version"), lc.capture("pip_python_version"))}
	r := remedy.ExternallyManaged(t, libraries...)
	if slices.ContainsFunc(libraries, func(l remedy.Library) bool { return l.Module == "salt" }) {
		r = because("For Salt itself, `saltup install` gives it a Python of its own.", remedy.ExternallyManaged(t))
	}
	if lc.machine.has("pip-state") {
		r.Advice += " In a state, use pkg.installed, or point pip.installed at a venv with bin_env."
	}
	// The libraries were meant for a onedir only if Salt has a use for each of them.
	notForSalt := func(l remedy.Library) bool {
		_, backend := salt.BackendOf(l.Module)
		return !backend || salt.Bundles(l.Module)
	}
	if lc.machine.has("onedir") && len(libraries) > 0 && !lc.machine.has("pip-state") && !slices.ContainsFunc(libraries, notForSalt) {
		t.Owner, t.SaltBroken = remedy.Onedir, lc.machine.has("salt-broken")
		r = because("The distribution marks its Python as externally managed (PEP 668), and Salt does not run on it anyway.", remedy.Install(t, libraries...))
	}
	return newDraft(finding.ExternallyManaged, "pip", "pip refuses to change the system's Python, which is externally managed (PEP 668)", r)
}

func inferNoEnsurepip(lc lineContext) *draft {
	t := lc.target()
	if lc.machine.has("onedir") {
		t.Owner = remedy.Onedir
	}
	t.PythonVersion = cmp.Or(lc.capture("venv_version"), t.PythonVersion)
	r := remedy.VenvSupport(t)
	if t.Family != "debian" || t.Owner == remedy.Onedir {
		// virtualenv is one way around the fault, and the log does not show that it is missing.
		r.Commands = nil
	}
	if t.Family == "" && t.Owner != remedy.Onedir {
		r.Advice = "On Debian and Ubuntu, install python3-venv. Otherwise: " + r.Advice
	}
	return newDraft(finding.BrokenVenv, "ensurepip", "The venv was left without pip, because ensurepip is missing from "+pythonName(t)+" or fails in it", r)
}

func inferBadInterpreter(lc lineContext) *draft {
	launcher, python := lc.captures["launcher_path"], lc.captures["path"]
	p := locate(cmp.Or(python, launcher))
	if python != "" && !strings.Contains(path.Base(python), "python") {
		return nil
	}
	switch {
	case p.kind == venvDir:
		return newDraft(finding.BrokenVenv, p.root, "The Python of the venv "+p.root+" is gone", rebuildVenv(p.root))
	case p.mayBeVenv():
		return newDraft(finding.BrokenVenv, p.root, "The interpreter of "+launcher+" is gone, and "+p.root+" may be a venv",
			rebuildVenv(p.root))
	case p.kind == onedirDir:
		return newDraft(finding.NotInstalled, "salt", "The onedir's Python, "+cmp.Or(python, p.root+"/bin/python3")+", is gone",
			reinstallOnedir())
	}
	if python == "" {
		return nil
	}
	return newDraft(finding.InterpreterMismatch, python, cmp.Or(launcher, "A launcher")+" names "+python+" as its interpreter, which does not exist",
		advise("That Python was removed or upgraded after the program was installed. Reinstall the program for the Python that is there now, so that its first line (the shebang) names it.", lc.doctorCommand()))
}

// judgeIndex explains pip's failures to reach an index, under their many names.
func inferIndex(lc lineContext) *draft {
	if !lc.machine.has("pip") && lc.captures["sure"] == "" {
		return nil
	}
	index := lc.capture("index_url")
	summary := "pip cannot reach its package index" + strings.TrimSuffix(", "+index, ", ")
	advice := "Check the route, DNS and proxy from that machine, with the daemon's environment and not a login shell's. Behind a mirror or a proxy, set index-url or proxy in /etc/pip.conf."
	switch {
	case lc.machine.has("certificate"):
		summary = "pip does not trust the certificate of its package index"
		advice = "A proxy that inspects TLS, a wrong clock or old CA certificates cause this. Add the issuing CA to the system's store, or name it with cert in /etc/pip.conf or with PIP_CERT."
	case strings.Contains(lc.line.text, "'Retry'"):
		advice = "The TypeError is a decoy: an old pip raises it when it retries a connection. " + advice
	}
	if lc.machine.has("virtualenv") {
		advice += " virtualenv.managed does not pass env_vars to the creation of the environment: give PIP_INDEX_URL or the proxy under `env:` instead. " +
			"Move the half-made environment aside first, or the next run will take it for finished."
	}
	t := lc.target()
	return newDraft(finding.IndexUnreachable, "package index", summary, advise(advice, t.Pip("config", "list")))
}
