package collector_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"davit.dev/davit/internal/testenv"
)

// hide stands for a cache that has yet to see the objects of one kind and name.
func hide(kind client.Object, name string) map[client.Object]cache.ByObject {
	return map[client.Object]cache.ByObject{kind: {Field: fields.OneTermNotEqualSelector("metadata.name", name)}}
}

func TestDependentsFollowTheirLastOwner(t *testing.T) {
	w := newWorld(t)
	w.collect(nil)
	one, two := w.create(&Widget{}, "one"), w.create(&corev1.ConfigMap{}, "two")
	child := w.create(&Widget{}, "child", one)
	grandchild := w.create(&corev1.Secret{}, "grandchild", child)
	shared := w.create(&corev1.Secret{}, "shared", one, two)

	w.delete(one, metav1.DeletePropagationBackground)
	w.awaitGone(child, grandchild)
	testenv.Eventually(t, "shared has one owner", func() bool { return w.exists(shared) && len(shared.GetOwnerReferences()) == 1 })
	w.delete(two, metav1.DeletePropagationBackground)
	w.awaitGone(shared)
}

func TestOrphansOfAnEarlierRunAreFound(t *testing.T) {
	w := newWorld(t)
	gone, replaced := w.create(&Widget{}, "gone"), w.create(&Widget{}, "replaced")
	a, b := w.create(&corev1.Secret{}, "a", gone), w.create(&corev1.Secret{}, "b", replaced)
	w.delete(gone, metav1.DeletePropagationBackground)
	w.delete(replaced, metav1.DeletePropagationBackground)
	successor := w.create(&Widget{}, "replaced")
	kept := w.create(&corev1.Secret{}, "kept", successor)

	w.collect(nil)
	w.awaitGone(a, b)
	w.wantKept(successor, kept)
}

func TestInDoubtADependentIsKept(t *testing.T) {
	w := newWorld(t)
	unseen := w.create(&Widget{}, "unseen")
	ofUnseen := w.create(&corev1.Secret{}, "of-unseen", unseen)
	ofUnknown := w.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{
		{APIVersion: "apps/v1", Kind: "Deployment", Name: "d", UID: "1"},
	}}}, "of-unknown-kind")
	misnamed := w.create(&corev1.Secret{}, "misnamed", &Widget{ObjectMeta: metav1.ObjectMeta{Name: "wrong", UID: unseen.GetUID()}})

	w.collect(hide(&Widget{}, "unseen"))
	w.awaitGone(misnamed)
	// A whole later round of collection has passed them over.
	owner := w.create(&Widget{}, "owner")
	dependent := w.create(&corev1.Secret{}, "dependent", owner)
	w.delete(owner, metav1.DeletePropagationForeground)
	w.awaitGone(dependent, owner)
	w.wantKept(ofUnseen, ofUnknown)
}

func TestForegroundDeletionWaitsForEveryGeneration(t *testing.T) {
	w := newWorld(t)
	owner := w.create(&Widget{}, "owner")
	child := w.create(&corev1.ConfigMap{}, "child", owner)
	grandchild := w.create(held(), "grandchild", child)
	w.collect(nil)

	w.delete(owner, metav1.DeletePropagationForeground)
	w.awaitDeleting(grandchild)
	w.wantKept(owner, child)
	w.letGo(grandchild)
	w.awaitGone(grandchild, child, owner)
}

func TestForegroundDeletionOfACycleEnds(t *testing.T) {
	w := newWorld(t)
	a := w.create(&Widget{}, "a")
	b := w.create(&Widget{}, "b", a)
	for _, owner := range []client.Object{a, b} {
		w.check(controllerutil.SetOwnerReference(owner, a, scheme, controllerutil.WithBlockOwnerDeletion(true)))
	}
	w.check(w.api.Update(t.Context(), a))
	w.collect(nil)

	w.delete(a, metav1.DeletePropagationForeground)
	w.awaitGone(a, b)
}

func TestOrphaningKeepsEveryDependent(t *testing.T) {
	w := newWorld(t)
	w.collect(hide(&corev1.Secret{}, "unseen"))
	owner := w.create(&Widget{}, "owner")
	dependents := []client.Object{w.create(&Widget{}, "seen", owner), w.create(&corev1.Secret{}, "unseen", owner)}

	w.delete(owner, metav1.DeletePropagationOrphan)
	w.awaitGone(owner)
	for _, d := range dependents {
		if !w.exists(d) || len(d.GetOwnerReferences()) > 0 {
			t.Errorf("%s is gone, or still has owners: %v", d.GetName(), d.GetOwnerReferences())
		}
	}
}

func TestANamespaceGoesAfterItsContents(t *testing.T) {
	w, neighbour := newWorld(t), newWorld(t)
	w.collect(nil)
	slow := w.create(held(), "slow")
	contents := []client.Object{slow, w.create(&Widget{}, "w"), w.create(&corev1.ConfigMap{}, "c"), w.create(&corev1.Event{}, "e")}
	kept := []client.Object{neighbour.create(&Widget{}, "w"), neighbour.create(&corev1.Event{}, "e")}

	w.delete(w.ns, metav1.DeletePropagationBackground)
	w.awaitDeleting(slow)
	w.wantKept(w.ns)
	w.letGo(slow)
	w.awaitGone(w.ns)
	for _, obj := range contents {
		if w.exists(obj) {
			t.Errorf("%s outlived its namespace", obj.GetName())
		}
	}
	w.wantKept(kept...)
}

func TestWhatOutlivedItsNamespaceIsRemoved(t *testing.T) {
	w := newWorld(t)
	stray := w.create(&corev1.Secret{}, "stray")
	w.delete(w.ns, metav1.DeletePropagationBackground)
	w.awaitDeleting(w.ns)
	w.letGo(w.ns)

	w.collect(nil)
	w.awaitGone(w.ns, stray)
}

func TestKubectlDeleteReturnsWhenItIsDone(t *testing.T) {
	kubectl := testenv.Tool(t, "kubectl")
	w := newWorld(t)
	w.collect(nil)
	kubeconfig, err := server.Kubeconfig(server.RESTConfig().BearerToken)
	w.check(err)
	home := testenv.Tree(t, map[string]string{"kubeconfig": string(kubeconfig)})
	remove := func(args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), kubectl, append([]string{"delete", "--timeout=2m"}, args...)...)
		cmd.Env = append(os.Environ(), "HOME="+home, "KUBECONFIG="+filepath.Join(home, "kubeconfig"))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", cmd.Args, err, out)
		}
	}
	collected := w.create(&corev1.Secret{}, "collected", w.create(&Widget{}, "a"))
	orphaned := w.create(&corev1.Secret{}, "orphaned", w.create(&Widget{}, "b"))

	remove("widget/a", "-n", w.ns.Name, "--cascade=foreground")
	remove("widget/b", "-n", w.ns.Name, "--cascade=orphan")
	if w.exists(collected) || !w.exists(orphaned) {
		t.Error("--cascade had the wrong effect")
	}
	remove("namespace", w.ns.Name, "--cascade=foreground")
	if w.exists(w.ns) || w.exists(orphaned) {
		t.Error("kubectl returned before the namespace was gone")
	}
}
