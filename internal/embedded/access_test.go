package embedded_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
)

func TestEveryRequestNeedsAKnownToken(t *testing.T) {
	for _, token := range []string{"", "unknown", "user:" + user.APIServerUser} {
		for _, path := range []string{"/healthz", "/version", "/api/v1/secrets"} {
			err := clientset(withToken(shared, token)).RESTClient().Get().AbsPath(path).Do(t.Context()).Error()
			if !apierrors.IsUnauthorized(err) {
				t.Errorf("%s with token %q: got %v", path, token, err)
			}
		}
	}
}

func TestAuthorizeDecides(t *testing.T) {
	viewer := widgets(withToken(shared, "user:viewer"), newNamespace(t))
	_, err := viewer.List(t.Context(), metav1.ListOptions{})
	check(t, err)
	_, err = viewer.Create(t.Context(), widget("w"), metav1.CreateOptions{})
	wantError(t, err, apierrors.IsForbidden, "viewers only read")
}

func TestImpersonationIsRefused(t *testing.T) {
	admin := withToken(shared, "user:admin")
	admin.Impersonate.UserName = user.APIServerUser
	_, err := widgets(admin, "default").List(t.Context(), metav1.ListOptions{})
	wantError(t, err, apierrors.IsForbidden, "impersonation")
}

func TestAdmitJudgesAllButTheServer(t *testing.T) {
	ns := newNamespace(t)
	admin, self := widgets(withToken(shared, "user:admin"), ns), widgets(shared.RESTConfig(), ns)
	w := widget("w")
	w.SetLabels(map[string]string{"refused": ""})
	_, err := admin.Create(t.Context(), w, metav1.CreateOptions{})
	wantError(t, err, apierrors.IsForbidden, "the label says so")
	_, err = admin.Apply(t.Context(), "w", w, metav1.ApplyOptions{FieldManager: "test"})
	wantError(t, err, apierrors.IsForbidden, "the label says so")

	w, err = self.Create(t.Context(), w, metav1.CreateOptions{})
	check(t, err)
	_, err = admin.Update(t.Context(), w, metav1.UpdateOptions{})
	wantError(t, err, apierrors.IsForbidden, "the label says so")
	check(t, admin.Delete(t.Context(), "w", metav1.DeleteOptions{}))

	_, err = clientset(withToken(shared, "user:admin")).CoreV1().Secrets(ns).Create(t.Context(),
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s", Labels: w.GetLabels()}}, metav1.CreateOptions{})
	wantError(t, err, apierrors.IsForbidden, "the label says so")
}

func TestNothingElseIsServed(t *testing.T) {
	for _, path := range []string{"/debug/pprof/", "/debug/flags/v", "/metrics", "/apis/coordination.k8s.io/v1"} {
		if err := clientset(shared.RESTConfig()).RESTClient().Get().AbsPath(path).Do(t.Context()).Error(); !apierrors.IsNotFound(err) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestBothFormsOfDiscoveryListEveryGroup(t *testing.T) {
	for _, legacy := range []bool{false, true} {
		discovery := clientset(shared.RESTConfig()).DiscoveryClient
		discovery.UseLegacyDiscovery = legacy
		groups, err := discovery.ServerGroups()
		check(t, err)
		got := slices.Sorted(slices.Values(metav1.ExtractGroupVersions(groups)))
		if want := []string{"apiextensions.k8s.io/v1", "events.k8s.io/v1", "example.com/v1", "v1"}; !slices.Equal(got, want) {
			t.Errorf("legacy=%v: got %v, want %v", legacy, got, want)
		}
	}
}
