package manifest_test

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/manifest"
)

const (
	app       = "apiVersion: davit.dev/v1\nkind: App\nmetadata: {name: shop}\nspec:\n  source: {git: {url: 'https://example.com/shop.git'}}\n"
	secret    = "apiVersion: v1\nkind: Secret\nmetadata: {name: keys, namespace: other}\n"
	namespace = `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "other"}}` + "\n"
	whole     = "---\n# Nothing.\n---\n" + app + "--- # Next.\n" + secret + "data: {A: YQ==, B: YQ==}\nstringData:\n  B: |\n    é\n    $b\n---\n" + namespace
)

func TestAManifestReadsTheSameHoweverItWasSaved(t *testing.T) {
	want, err := manifest.Parse([]byte(whole), "team")
	if err != nil {
		t.Fatal(err)
	}
	if s := want.Secrets[0]; want.Apps[0].Namespace != "team" || want.Namespaces[0].Name != "other" || s.Namespace != "other" ||
		s.StringData != nil || string(s.Data["A"]) != "a" || string(s.Data["B"]) != "é\n$b\n" {
		t.Errorf("got %+v and %+v", want.Apps[0], s)
	}
	crlf := strings.ReplaceAll(whole, "\n", "\r\n")
	saved := []string{"\ufeff" + whole, crlf, strings.TrimSpace(whole)}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		if err != nil {
			t.Fatal(err)
		}
		saved = append(saved, wide)
	}
	for _, data := range saved {
		if got, err := manifest.Parse([]byte(data), "team"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%.20q: got %+v, %v", data, got, err)
		}
	}
}

func TestABadManifestIsRefusedWithTheReason(t *testing.T) {
	for _, c := range []struct{ data, want string }{
		{"# Nothing.\n", "has no objects"},
		{"- a\n", "not a Kubernetes object"},
		{"a: b\nc: d: e\n", "line 2"},
		{"\xff\x80\x80", "UTF-8"},
		{app + "---\napiVersion: v1\nkind: Pod\n", "object 2"},
		{app + "  sauce: {}\n", `unknown field "spec.sauce"`},
		{app + "kind: App\n", "already set"},
		{app + "  run: {env: {A: 1}}\n", "put quotes around"},
		{strings.Replace(app, "shop}", "a--b}", 1), "cannot be a name"},
		{"apiVersion: v1\nkind: Secret\n", "cannot be a Secret's name"},
		{strings.Repeat(namespace+"---\n", manifest.MaxObjects+1), "more than 1000 objects"},
	} {
		if _, err := manifest.Parse([]byte(c.data), "team"); fault.Reason(err) == "" || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.data, err, c.want)
		}
	}
}

func TestNoErrorShowsASecretsValue(t *testing.T) {
	for _, field := range []string{"data", "stringData"} {
		for _, value := range []string{"#", "*a#", "!!int a#", "{{#}}", "{#}", "[#]", "@#", `"#`, "a: #", "|\n-----#-----", "{~: #}", "a\n  #!: a"} {
			value = strings.ReplaceAll(value, "#", "7319462")
			_, err := manifest.Parse([]byte(secret+field+":\n  KEY: "+value+"\n"), "team")
			if err == nil || strings.Contains(err.Error(), "7319462") {
				t.Errorf("%s %q: got %v", field, value, err)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{whole, app, "a: &a [*a]", "--- x", "\xff\xfea\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := manifest.Parse(data, "team")
		if err != nil {
			if fault.Reason(err) == "" {
				t.Fatalf("%v is not a fault", err)
			}
		} else if n := len(m.Apps) + len(m.Secrets) + len(m.Namespaces); n == 0 || n > manifest.MaxObjects {
			t.Fatalf("accepted %d objects", n)
		}
	})
}
