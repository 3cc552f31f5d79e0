package embedded_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"davit.dev/davit/internal/testenv"
)

func TestKubectl(t *testing.T) {
	t.Parallel()
	kubectl := testenv.Tool(t, "kubectl")
	kubeconfig, err := start(t, config(t.TempDir())).Kubeconfig("user:admin")
	check(t, err)
	manifests := func(size, key string) string {
		return `{apiVersion: v1, kind: Namespace, metadata: {name: applied, labels: {` + key + `: x}}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: ` + size + `}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {` + key + `: value}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {` + key + `: value}}`
	}
	dir := testenv.Tree(t, map[string]string{
		"kubeconfig": string(kubeconfig),
		"one.yaml":   "---\n" + manifests("2", "one"),
		"two.yaml":   "---\n" + manifests("3", "two"),
		"big.yaml":   "---\n" + manifests("11", "two"),
		"typo.yaml":  "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: typo}, dta: {}}",
		"event.yaml": `---
{apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: e}, eventTime: "2020-01-01T00:00:00.000000Z",
 type: Normal, action: Spin, reason: Spun, note: round and round, reportingController: test, reportingInstance: test-1,
 regarding: {apiVersion: v1, kind: ConfigMap, namespace: default, name: c}}`,
	})

	for _, step := range []struct {
		args, want string
		fails      bool
	}{
		{args: "version", want: `Server Version: v1\.\d+\.0\+davit\.v1\.2\.3-rc\.1\.dirty\.devel\n`},
		{args: "api-resources", want: `(?s)configmaps +cm +v1.*namespaces +ns.*secrets.*events +ev +events.k8s.io/v1.*widgets +example.com/v1`},
		{args: "explain widget.spec.size", want: "How big the widget is"},
		{args: "explain secret.immutable", want: `(?s)<boolean>.*cannot be\s+updated`},
		{args: "explain events.note --api-version events.k8s.io/v1", want: "human-readable"},
		{args: "explain widget.spec --output plaintext-openapiv2", want: "How big the widget is"},
		{args: "create namespace team", want: "created"},
		{args: "create namespace a--b", want: `must not contain "--"`, fails: true},
		{args: "describe namespace team", want: `Status: +Active`},
		{args: "create secret generic made -n team --from-literal a=b", want: "created"},
		{args: "get secrets -A", want: `NAMESPACE +NAME +TYPE +DATA +AGE\nteam +made +Opaque +1 `},
		{args: "apply -f one.yaml", want: `^(\S+ created\n){4}$`},
		{args: "apply -f two.yaml", want: `^(\S+ configured\n){4}$`},
		{args: "get configmap c -o jsonpath={.data}", want: `^{"two":"value"}$`},
		{args: "apply --server-side -f two.yaml", want: `^(\S+ serverside-applied\n){4}$`},
		{args: "apply -f big.yaml", want: "at most ten", fails: true},
		{args: "apply -f typo.yaml", want: `unknown field "dta"`, fails: true},
		{args: "get widgets,ns,cm", want: `(?s)widget.example.com/w +3\n.*namespace/default +Active.*configmap/c +1 `},
		{args: "wait widget/w --for jsonpath={.spec.size}=3", want: "condition met"},
		{args: "describe widget w", want: `Size: +3`},
		{args: "describe secret made -n team", want: `a: +1 bytes`},
		{args: "apply -f event.yaml", want: "created"},
		{args: "get events", want: `LAST SEEN +TYPE +REASON +OBJECT +MESSAGE\n\w+ +Normal +Spun +configmap/c +round and round`},
		{args: "get events.events.k8s.io -o wide", want: `configmap/c +test +round and round +1 +e`},
		{args: "events --for configmap/c", want: "round and round"},
		{args: "delete widget/w secret/s configmap/c event/e", want: `^(.* deleted.*\n){4}$`},
		{args: "delete namespace default", want: "may not be deleted", fails: true},
	} {
		cmd := exec.CommandContext(t.Context(), kubectl, strings.Fields(step.args)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir, "KUBECONFIG="+filepath.Join(dir, "kubeconfig"))
		out, err := cmd.CombinedOutput()
		if (err != nil) != step.fails || !regexp.MustCompile(step.want).Match(out) {
			t.Errorf("kubectl %s: %v, want output like %s\n%s", step.args, err, step.want, out)
		}
	}
}
