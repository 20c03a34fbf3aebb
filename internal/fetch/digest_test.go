package fetch

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestDigestFilesOfEveryProgram(t *testing.T) {
	const name = "salt-3008.1-onedir-linux-x86_64.tar.xz"
	right, wrong := strings.Repeat("ab", 32), strings.Repeat("12", 32)
	for program, form := range map[string]string{
		"sha256sum":          "{sum}  {name}\n",
		"sha256sum -b":       "# made today\n{sum} *./dist/{name}\n",
		"sha256sum, escaped": "\\{sum}  a\\\\b/{name}\n",
		"sha256sum --tag":    "SHA256 ({name}) = {sum}\nBLAKE2s ({name}) = " + strings.Repeat("ee", 32) + "\n",
		"sha256 -r":          "{sum} {name}\n",
		"openssl 1":          "SHA256(/srv/my (old) files/{name})= {sum}\n",
		"openssl 3":          "SHA2-256({name})= {sum}\n",
		"path first":         "{name}: {sum}\n",
		"Get-FileHash": "\nAlgorithm       Hash          Path\n---------       ----          ----\n" +
			"SHA256          {SUM}       C:\\My files\\{name}   \n\n",
		"a cut path":     "SHA256          {SUM}       C:\\{start}...\n",
		"Format-List":    "\n\nAlgorithm : SHA256\nHash      : {SUM}\nPath      : C:\\Users\\me\\{start}\n            {end}\n\n",
		"Export-Csv":     "\"Algorithm\",\"Hash\",\"Path\"\n\"SHA256\",\"{SUM}\",\"C:\\{name}\"\n",
		"certutil":       "SHA256 hash of {name}:\n{sum}\nCertUtil: -hashfile command completed successfully.\n",
		"older certutil": "SHA256 hash of file C:\\{name}:\n{spaced}\nCertUtil: -hashfile command completed successfully.\n",
	} {
		entry := func(file, sum string) string {
			return strings.NewReplacer("{name}", file, "{start}", file[:12], "{end}", file[12:], "{sum}", sum,
				"{SUM}", strings.ToUpper(sum), "{spaced}", strings.Repeat(sum[:2]+" ", 31)+sum[:2]).Replace(form)
		}
		several := entry("other-"+name, wrong) + entry(name, right) + entry("signature-of-"+name, wrong)
		for _, file := range []string{entry(name, right), entry("before-a-rename.tar.xz", right), several} {
			windows := strings.ReplaceAll(file, "\n", "\r\n")
			marked, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
			for _, saved := range []string{file, "\ufeff" + windows, marked, marked[2:]} {
				if got, err := DigestFor([]byte(saved), name); got != right {
					t.Errorf("%s: %q gives %q, %v", program, saved, got, err)
				}
			}
		}
	}
	for _, alone := range []string{right, " sha256:" + right + "\n", right + "  -\n", "(stdin)= " + right, "Hash : " + right} {
		if got, err := DigestFor([]byte(alone), name); got != right {
			t.Errorf("%q gives %q, %v", alone, got, err)
		}
	}
}

func TestADigestIsNeverGuessed(t *testing.T) {
	one, two := strings.Repeat("ab", 32), strings.Repeat("12", 32)
	for file, want := range map[string]string{
		one + "  a.xz.asc\n" + two + "  b.xz\n":   "2 digests, and none of them is for a.xz",
		one + "\n" + two + "\n":                   "none of them",
		one + "  x/a.xz\n" + two + "  y/a.xz\n":   "2 different digests for a.xz",
		one + two + "  a.xz\n":                    "no whole SHA-256 digest",
		"SHA3-256(a.xz)= " + one:                  "no whole SHA-256 digest",
		"SHA256    " + one[:40] + "...  C:\\a.xz": "no whole SHA-256 digest",
		"<html>\n" + one:                          "a web page",
		one + strings.Repeat("\n", MaxDigestFile): "limit of 1.0 MiB",
	} {
		if got, err := DigestFor([]byte(file), "a.xz"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q gives %q, %v; want %q", file, got, err, want)
		}
	}
}
