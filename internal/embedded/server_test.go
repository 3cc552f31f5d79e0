package embedded_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"

	"davit.dev/davit/internal/embedded"
	"davit.dev/davit/internal/fault"
)

func TestSecretsSurviveARestartAndAreEncrypted(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), strings.Repeat("long ", 45))
	secret, plain := rand.Text(), rand.Text()
	s := start(t, config(dir))
	core := clientset(s.RESTConfig()).CoreV1()
	_, err := core.Secrets("default").Create(t.Context(), &corev1.Secret{ObjectMeta: named("s"), StringData: map[string]string{"k": secret}}, metav1.CreateOptions{})
	check(t, err)
	_, err = core.ConfigMaps("default").Create(t.Context(), &corev1.ConfigMap{ObjectMeta: named("c"), Data: map[string]string{"k": plain}}, metav1.CreateOptions{})
	check(t, err)
	check(t, s.Close())

	var disk []byte
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		disk = append(disk, content...)
		return err
	}))
	if !bytes.Contains(disk, []byte(plain)) {
		t.Error("the search does not find even a ConfigMap's value")
	}
	if bytes.Contains(disk, []byte(secret)) {
		t.Error("the Secret's value is on disk in the clear")
	}
	if len(disk) > 32<<20 {
		t.Errorf("a nearly empty directory holds %d MiB", len(disk)>>20)
	}

	got, err := clientset(start(t, config(dir)).RESTConfig()).CoreV1().Secrets("default").Get(t.Context(), "s", metav1.GetOptions{})
	check(t, err)
	if string(got.Data["k"]) != secret {
		t.Error("the Secret changed across a restart")
	}
}

func TestADatabaseOpensOnlyWithItsKey(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	check(t, start(t, config(dir)).Close())
	path := filepath.Join(dir, "secrets.key")
	key, err := os.ReadFile(path)
	check(t, err)
	refused := func(text string) {
		t.Helper()
		_, err := embedded.Start(t.Context(), config(dir))
		wantError(t, err, func(err error) bool { return fault.Reason(err) == "BadKey" }, text)
	}

	check(t, os.Remove(path))
	refused("is missing")
	refused("is missing") // the first refusal made no key
	check(t, os.WriteFile(path, key[1:], 0o600))
	refused("is damaged")
	check(t, os.WriteFile(path, make([]byte, len(key)), 0o600))
	refused("belongs to another database")
	check(t, os.WriteFile(path, key, 0o600))
	start(t, config(dir))
}

func TestACopiedKubeconfigOutlivesARestart(t *testing.T) {
	dir := t.TempDir() // not parallel, so that no other test takes the port meanwhile
	first := start(t, config(dir))
	kubeconfig, err := first.Kubeconfig("user:admin")
	check(t, err)
	check(t, first.Close())

	second := start(t, config(dir))
	copied, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	check(t, err)
	_, err = widgets(copied, "default").List(t.Context(), metav1.ListOptions{})
	check(t, err)
	check(t, second.Close())

	squatter, err := net.Listen("tcp", strings.TrimPrefix(copied.Host, "https://"))
	check(t, err)
	defer squatter.Close()
	if host := start(t, config(dir)).RESTConfig().Host; host == copied.Host || !strings.HasPrefix(host, "https://127.0.0.1:") {
		t.Errorf("with %s taken, the server is at %s", copied.Host, host)
	}
}

func TestAnOldAuthorityIsRenewedAndStillTrusted(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	old, err := embedded.CreateAuthority(dir, time.Now().AddDate(-9, 0, 0))
	check(t, err)
	c := start(t, config(dir)).RESTConfig()
	if bytes.Equal(c.CAData, old) {
		t.Error("the authority was not renewed")
	}
	c.CAData = old
	_, err = widgets(c, "default").List(t.Context(), metav1.ListOptions{})
	check(t, err)
}

func TestCRDsAreWrittenOnlyWhenTheyChange(t *testing.T) {
	t.Parallel()
	cfg := config(t.TempDir())
	run := func(name string) (crd *apiextensionsv1.CustomResourceDefinition, size int64) {
		s := start(t, cfg)
		started := time.Now()
		w := widget(name)
		check(t, unstructured.SetNestedStringMap(w.Object, map[string]string{}, "spec"))
		w, err := widgets(s.RESTConfig(), "default").Create(t.Context(), w, metav1.CreateOptions{})
		check(t, err)
		size, _, _ = unstructured.NestedInt64(w.Object, "spec", "size")
		crd, err = crdclient.NewForConfigOrDie(s.RESTConfig()).CustomResourceDefinitions().Get(t.Context(), cfg.CRDs[0].Name, metav1.GetOptions{})
		check(t, err)
		if since := apihelpers.FindCRDCondition(crd, apiextensionsv1.Established).LastTransitionTime; started.Sub(since.Time) < 2*time.Second {
			t.Error("the CRD is so newly established that creates are delayed")
		}
		check(t, s.Close())
		return crd, size
	}

	first, _ := run("first")
	if again, size := run("again"); again.ResourceVersion != first.ResourceVersion || size != 1 {
		t.Errorf("a restart took the CRD from version %s to %s, with default %d", first.ResourceVersion, again.ResourceVersion, size)
	}
	cfg.CRDs[0].Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["size"].Default.Raw = []byte("7")
	if _, size := run("upgraded"); size != 7 {
		t.Errorf("after an upgrade the default is %d, want 7", size)
	}
}

func TestAFailedStartLeavesTheDirectoryUsable(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := embedded.Start(cancelled, config(dir)); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled start returned %v", err)
	}
	broken := config(dir)
	broken.CRDs[0].Spec.Scope = "Galactic"
	_, err := embedded.Start(t.Context(), broken)
	wantError(t, err, func(err error) bool { return fault.Reason(err) == fault.Invalid }, "widgets.example.com")
	start(t, config(dir))
}

func TestFailedReportsOnlyAnUnaskedStop(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := start(t, config(dir))
	check(t, s.Close())
	select {
	case err := <-s.Failed():
		t.Errorf("Close was reported as a failure: %v", err)
	default:
	}

	s = start(t, config(dir))
	s.StopEtcd()
	if err := <-s.Failed(); !strings.Contains(err.Error(), "etcd stopped") {
		t.Errorf("got %v", err)
	}
}
