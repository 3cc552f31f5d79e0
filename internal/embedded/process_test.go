package embedded_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"davit.dev/davit/internal/embedded"
)

// childDir makes the test binary run a server on that directory instead of the tests.
const childDir = "EMBEDDED_TEST_DIR"

// runChild prints a kubeconfig, ended by a NUL, and serves until its input is closed.
func runChild(dir string) error {
	s, err := embedded.Start(context.Background(), config(dir))
	if err != nil {
		return err
	}
	kubeconfig, err := s.Kubeconfig("user:admin")
	if err == nil {
		fmt.Printf("%s\x00", kubeconfig)
		_, err = io.Copy(io.Discard, os.Stdin)
	}
	return errors.Join(err, s.Close())
}

type child struct {
	*exec.Cmd
	stdin      io.Closer
	stderr     strings.Builder
	tmp        string
	kubeconfig []byte
}

func startChild(t *testing.T, dir string) *child {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	c := &child{Cmd: exec.CommandContext(t.Context(), self), tmp: t.TempDir()}
	c.Env, c.Stderr = append(os.Environ(), childDir+"="+dir, "TMPDIR="+c.tmp), &c.stderr
	c.stdin, err = c.StdinPipe()
	check(t, err)
	stdout, err := c.StdoutPipe()
	check(t, err)
	check(t, c.Start())
	if c.kubeconfig, err = bufio.NewReader(stdout).ReadBytes(0); err != nil {
		t.Fatalf("the server did not start: %v\n%s", c.Wait(), &c.stderr)
	}
	c.kubeconfig = c.kubeconfig[:len(c.kubeconfig)-1]
	return c
}

func TestAHealthyRunPrintsNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, run := range []string{"first", "second"} {
		c := startChild(t, dir)
		admin, err := clientcmd.RESTConfigFromKubeConfig(c.kubeconfig)
		check(t, err)
		watch, err := widgets(admin, "default").Watch(t.Context(), metav1.ListOptions{})
		check(t, err)
		_, err = widgets(admin, "default").Create(t.Context(), widget(run), metav1.CreateOptions{})
		check(t, err)
		<-watch.ResultChan()

		c.stdin.Close() // with the watch still open
		if err := c.Wait(); err != nil || c.stderr.Len() > 0 {
			t.Errorf("%s run: %v\n%s", run, err, &c.stderr)
		}
		watch.Stop()
	}
}

func TestAcknowledgedWritesSurviveAKill(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := startChild(t, dir)
	admin, err := clientcmd.RESTConfigFromKubeConfig(c.kubeconfig)
	check(t, err)
	admin.QPS = -1
	secrets := clientset(admin).CoreV1().Secrets("default")
	const written = 1100 // enough to pass a snapshot and a few segments of the log
	for i := range written {
		secret := &corev1.Secret{ObjectMeta: named(fmt.Sprint("s", i)), Data: map[string][]byte{"k": make([]byte, 10<<10)}}
		_, err := secrets.Create(t.Context(), secret, metav1.CreateOptions{})
		check(t, err)
	}
	check(t, c.Process.Kill())
	if c.Wait() == nil {
		t.Fatal("the server exited before it was killed")
	}

	if left, err := os.ReadDir(c.tmp); err != nil || len(left) > 0 {
		t.Errorf("left in the temporary directory: %v, %v", left, err)
	}
	list, err := clientset(start(t, config(dir)).RESTConfig()).CoreV1().Secrets("default").List(t.Context(), metav1.ListOptions{})
	check(t, err)
	if len(list.Items) != written {
		t.Errorf("%d of %d Secrets survived", len(list.Items), written)
	}
}

// A CRD stored with its names accepted but not established would hang the start after a kill.
func TestACRDIsEstablishedInOneWrite(t *testing.T) {
	t.Parallel()
	cfg := config(t.TempDir())
	crd := cfg.CRDs[0]
	cfg.CRDs = nil
	crds := crdclient.NewForConfigOrDie(start(t, cfg).RESTConfig()).CustomResourceDefinitions()
	crd, err := crds.Create(t.Context(), crd, metav1.CreateOptions{})
	check(t, err)
	writes, err := crds.Watch(t.Context(), metav1.ListOptions{ResourceVersion: crd.ResourceVersion})
	check(t, err)
	defer writes.Stop()
	for !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.NamesAccepted) {
		crd = (<-writes.ResultChan()).Object.(*apiextensionsv1.CustomResourceDefinition)
	}
	if !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		t.Errorf("stored with conditions %v", crd.Status.Conditions)
	}
}
