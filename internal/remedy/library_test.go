package remedy

import "testing"

func TestTheTableIsSound(t *testing.T) {
	for _, l := range libraries() {
		for family := range l.packages {
			if (Target{Family: family}).prefix() == "" && family != "conda" {
				t.Errorf("%s names the unknown family %q", l.Module, family)
			}
		}
		if got := ByModule(l.Module); got.Project != l.Project {
			t.Errorf("%s is hidden by the row of %s", l.Module, got.Module)
		}
	}
	for project, module := range map[string]string{"pyyaml": "yaml", "Importlib_Metadata": "importlib_metadata",
		"setuptools": "setuptools"} {
		if got := ByProject(project); got.Module != module || !got.Known {
			t.Errorf("%s: got %+v", project, got)
		}
	}
}
