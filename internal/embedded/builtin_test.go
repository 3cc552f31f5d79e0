package embedded_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	applyeventsv1 "k8s.io/client-go/applyconfigurations/events/v1"
)

func TestInvalidObjectsAreRefused(t *testing.T) {
	const value = "do-not-echo"
	ns := newNamespace(t)
	secret := func(kind corev1.SecretType, key, value string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: named("s"), Type: kind, StringData: map[string]string{key: value}}
	}
	for _, c := range []struct {
		resource string
		obj      runtime.Object
		want     string
	}{
		{"namespaces", &corev1.Namespace{ObjectMeta: named("a--b")}, `must not contain "--"`},
		{"namespaces", &corev1.Namespace{ObjectMeta: named("a.b")}, "must not contain dots"},
		{"secrets", &corev1.Secret{ObjectMeta: named("Upper")}, "metadata.name"},
		{"secrets", secret("", "../key", value), "data[../key]"},
		{"secrets", secret("", "k", value+strings.Repeat("x", 1<<20)), "1048576 bytes"},
		{"secrets", secret(corev1.SecretTypeTLS, "tls.crt", value), "data[tls.key]"},
		{"secrets", secret(corev1.SecretTypeBasicAuth, "k", value), "data[password]"},
		{"secrets", secret(corev1.SecretTypeDockerConfigJson, ".dockerconfigjson", value), "JSON"},
		{"configmaps", &corev1.ConfigMap{ObjectMeta: named("c"), Data: map[string]string{"k": ""}, BinaryData: map[string][]byte{"k": {1}}}, "also in data"},
		{"configmaps", &corev1.ConfigMap{ObjectMeta: named("c"), BinaryData: map[string][]byte{"k": make([]byte, 1<<20+1)}}, "1048576 bytes"},
		{"events", &corev1.Event{ObjectMeta: named("e"), InvolvedObject: corev1.ObjectReference{Namespace: "other"}}, "involvedObject.namespace"},
		{"events", &corev1.Event{ObjectMeta: named("e"), EventTime: metav1.NowMicro(), Message: strings.Repeat("x", 1025)}, "1024 bytes"},
	} {
		err := clientset(shared.RESTConfig()).CoreV1().RESTClient().Post().
			NamespaceIfScoped(ns, c.resource != "namespaces").Resource(c.resource).Body(c.obj).Do(t.Context()).Error()
		wantError(t, err, apierrors.IsInvalid, c.want)
		if err != nil && strings.Contains(err.Error(), value) {
			t.Errorf("the error about %s repeats a Secret's value", c.want)
		}
	}
}

func TestImmutableDataCannotChange(t *testing.T) {
	ns := newNamespace(t)
	core := clientset(shared.RESTConfig()).CoreV1()
	_, err := core.Secrets(ns).Create(t.Context(), &corev1.Secret{ObjectMeta: named("x"), Immutable: new(true)}, metav1.CreateOptions{})
	check(t, err)
	_, err = core.ConfigMaps(ns).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: named("x"), Immutable: new(true)}, metav1.CreateOptions{})
	check(t, err)
	patch := func(resource, body string) error {
		return core.RESTClient().Patch(types.MergePatchType).Namespace(ns).Resource(resource).Name("x").Body([]byte(body)).Do(t.Context()).Error()
	}
	for _, resource := range []string{"secrets", "configmaps"} {
		check(t, patch(resource, `{"metadata": {"labels": {"a": "b"}}}`))
		wantError(t, patch(resource, `{"data": {"k": "dg=="}}`), apierrors.IsInvalid, "immutable")
		wantError(t, patch(resource, `{"immutable": false}`), apierrors.IsInvalid, "immutable")
	}
	wantError(t, patch("secrets", `{"type": "other"}`), apierrors.IsInvalid, "immutable")
}

func TestServerSideApplyTracksOwners(t *testing.T) {
	ns := newNamespace(t)
	secrets := clientset(shared.RESTConfig()).CoreV1().Secrets(ns)
	apply := func(manager, key, value string) (*corev1.Secret, error) {
		return secrets.Apply(t.Context(), applycorev1.Secret("s", ns).WithData(map[string][]byte{key: []byte(value)}), metav1.ApplyOptions{FieldManager: manager})
	}
	first, err := apply("one", "a", "1")
	check(t, err)
	again, err := apply("one", "a", "1")
	check(t, err)
	if again.ResourceVersion != first.ResourceVersion {
		t.Error("applying the same thing again was a write")
	}
	_, err = apply("two", "a", "2")
	wantError(t, err, apierrors.IsConflict, `"one"`)
	_, err = apply("two", "b", "2")
	check(t, err)
	got, err := apply("one", "c", "3")
	check(t, err)
	if len(got.Data) != 2 || string(got.Data["b"]) != "2" || string(got.Data["c"]) != "3" || got.Type != corev1.SecretTypeOpaque {
		t.Errorf("got %s with %q", got.Type, got.Data)
	}
}

func TestBothGroupsServeTheSameEvents(t *testing.T) {
	ns := newNamespace(t)
	api := clientset(shared.RESTConfig())
	watch, err := api.EventsV1().Events(ns).Watch(t.Context(), metav1.ListOptions{FieldSelector: "regarding.name=b"})
	check(t, err)
	defer watch.Stop()

	_, err = api.EventsV1().Events(ns).Apply(t.Context(), applyeventsv1.Event("new", ns).
		WithEventTime(metav1.NowMicro()).WithType("Normal").WithAction("Build").WithReason("Built").WithNote("from events.k8s.io").
		WithReportingController("test").WithReportingInstance("test-1").WithRegarding(applycorev1.ObjectReference().WithName("a")),
		metav1.ApplyOptions{FieldManager: "test"})
	check(t, err)
	_, err = api.EventsV1().Events(ns).Patch(t.Context(), "new", types.StrategicMergePatchType, []byte(`{"series": {"count": 2}}`), metav1.PatchOptions{})
	check(t, err)
	_, err = api.CoreV1().Events(ns).Patch(t.Context(), "new", types.StrategicMergePatchType, []byte(`{"reason": "Rebuilt"}`), metav1.PatchOptions{})
	check(t, err)
	_, err = api.CoreV1().Events(ns).Create(t.Context(),
		&corev1.Event{ObjectMeta: named("old"), Message: "from core", InvolvedObject: corev1.ObjectReference{Name: "b"}}, metav1.CreateOptions{})
	check(t, err)

	core, err := api.CoreV1().Events(ns).List(t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=a"})
	check(t, err)
	if len(core.Items) != 1 || core.Items[0].Message != "from events.k8s.io" || core.Items[0].Series.Count != 2 {
		t.Errorf("core/v1 lists %v", core.Items)
	}
	group, err := api.EventsV1().Events(ns).List(t.Context(), metav1.ListOptions{FieldSelector: "reportingController=test"})
	check(t, err)
	if len(group.Items) != 1 || group.Items[0].Reason != "Rebuilt" {
		t.Errorf("events.k8s.io/v1 lists %v", group.Items)
	}
	if seen, ok := (<-watch.ResultChan()).Object.(*eventsv1.Event); !ok || seen.Note != "from core" {
		t.Errorf("events.k8s.io/v1 watches %v", seen)
	}
	_, err = api.CoreV1().Events(ns).List(t.Context(), metav1.ListOptions{FieldSelector: "colour=red"})
	wantError(t, err, apierrors.IsBadRequest, "colour")
}

func TestCreatingNeedsAnActiveNamespace(t *testing.T) {
	_, err := widgets(shared.RESTConfig(), "missing").Create(t.Context(), widget("w"), metav1.CreateOptions{})
	wantError(t, err, apierrors.IsNotFound, `namespaces "missing" not found`)

	name := newNamespace(t)
	core := clientset(shared.RESTConfig()).CoreV1()
	_, err = core.Namespaces().Update(t.Context(), &corev1.Namespace{ObjectMeta: named(name)}, metav1.UpdateOptions{}) // with no finalizer
	check(t, err)
	check(t, core.Namespaces().Delete(t.Context(), name, metav1.DeleteOptions{}))
	ns, err := core.Namespaces().Get(t.Context(), name, metav1.GetOptions{})
	check(t, err)
	if ns.Status.Phase != corev1.NamespaceTerminating {
		t.Errorf("a deleted namespace is %s", ns.Status.Phase)
	}
	_, err = core.Secrets(name).Apply(t.Context(), applycorev1.Secret("s", name), metav1.ApplyOptions{FieldManager: "test"})
	wantError(t, err, func(err error) bool { return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) }, "being terminated")
}

func TestConfiguredNamespacesCannotBeDeleted(t *testing.T) {
	core := clientset(shared.RESTConfig()).CoreV1()
	wantError(t, core.Namespaces().Delete(t.Context(), "davit-system", metav1.DeleteOptions{}), apierrors.IsForbidden, "may not be deleted")
	err := core.RESTClient().Delete().Resource("namespaces").Param("labelSelector", corev1.LabelMetadataName+"=default").Do(t.Context()).Error()
	wantError(t, err, apierrors.IsForbidden, "may not be deleted")
}
