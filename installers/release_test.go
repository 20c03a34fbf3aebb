package installers

import (
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/salt"
)

func TestAVersionIsResolvedFromTheListing(t *testing.T) {
	var listing []salt.Version
	for name := range strings.FieldsSeq("3008.10 3006.9 3006.30 3007.1 3008.0rc1 3008.1 3008.1-1 3008.9 3009.1 3010.0rc1") {
		listing = append(listing, salt.LooseVersion(name))
	}
	for asked, want := range map[string]string{
		"": "3009.1", " Latest": "3009.1", "LTS": "3008.10", "3006": "3006.30", "v3008": "3008.10",
		"3008.1": "3008.1", "3008.1-1": "3008.1-1", "3010.0rc1": "3010.0rc1",
		"3008.5": "it has: 3008.1, 3008.1-1, 3008.9 or 3008.10",
		"3010":   "it has: 3009.1 or 3010.0rc1",
		"3004":   "it has: 3006.9 or 3006.30",
		"30o8":   "a release such as 3008.1",
	} {
		w, err := salt.ParseWant(asked)
		var v salt.Version
		if err == nil {
			v, err = w.Pick(listing, "the mirror")
		}
		if (err == nil && v.String() != want) || (err != nil && !strings.HasSuffix(err.Error(), want)) {
			t.Errorf("%q gives %s, %v; want %s", asked, v, err, want)
		}
	}
}

func TestADevelopmentBuildIsNeverPicked(t *testing.T) {
	var offers []offer
	for version := range strings.FieldsSeq("3008.11+3.gabcdef1 3008.10+205.g46fc3b1fb4 3008.10 3004.1+dfsg-2") {
		offers = append(offers, offer{"salt-common", version})
	}
	for asked, want := range map[string]string{
		"latest": "3008.10", "lts": "3008.10", "3008": "3008.10", "3008.10": "3008.10", "3004.1": "3004.1+dfsg-2",
		"3008.11": "does not install a development build, such as 3008.11+3.gabcdef1",
	} {
		w, _ := salt.ParseWant(asked)
		got, _, err := pickOffer(w, offers, salt.LooseVersion)
		if (err == nil && got.version != want) || (err != nil && !strings.HasSuffix(err.Error(), want)) {
			t.Errorf("%s gives %s, %v; want %s", asked, got.version, err, want)
		}
	}
}
