// Package collector does for the embedded API server what kube-controller-manager does for a
// cluster: it deletes objects whose owners are gone, and empties namespaces that are being deleted.
//
// Caches only say where to look. Every deletion rests on a live read, and carries a precondition.
package collector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	workers = 4
	// conflictDelay gives a cache time to see the write that a conflict revealed.
	conflictDelay = 100 * time.Millisecond
)

// Register adds the controllers to a manager that has not started. They share its informers.
//
// Kinds must name every kind that the server stores, other than Namespaces and Events: an object
// of another kind is never collected, and as an owner is taken to exist.
func Register(mgr manager.Manager, kinds ...client.Object) error {
	// The manager's client would start a second informer for each kind written as metadata.
	live, err := client.New(mgr.GetConfig(), client.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
	})
	if err != nil {
		return err
	}
	s := &store{cache: mgr.GetCache(), live: client.WithFieldOwner(live, "davit-collector"), kinds: map[schema.GroupKind]kind{}}
	for _, obj := range slices.Concat(kinds, []client.Object{&corev1.Namespace{}}) {
		k, err := describe(live, obj)
		if err != nil {
			return fmt.Errorf("collect %T: %w", obj, err)
		}
		s.kinds[k.GroupKind()] = k
	}
	if err := (owners{s}).register(mgr); err != nil {
		return err
	}
	return namespaces{s}.register(mgr)
}

// finalizing reports whether obj is being deleted and waits for the named finalizer.
func finalizing(obj metav1.Object, finalizer string) bool {
	return obj.GetDeletionTimestamp() != nil && slices.Contains(obj.GetFinalizers(), finalizer)
}

// result keeps routine errors out of the log: losing a race to another writer, and being stopped.
func result(err error) (reconcile.Result, error) {
	if apierrors.IsConflict(err) || errors.Is(err, context.Canceled) {
		return reconcile.Result{RequeueAfter: conflictDelay}, nil
	}
	return reconcile.Result{}, err
}
