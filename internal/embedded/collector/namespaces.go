package collector

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// namespaces is the controller that empties a terminating namespace and then lets it go. It also
// empties one that is gone, since a create admitted just before the deletion can land just after.
type namespaces struct{ *store }

func (c namespaces) register(mgr manager.Manager) error {
	itsNamespace := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: obj.GetNamespace()}}}
	})
	cameOrWent := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() }}
	b := builder.ControllerManagedBy(mgr).Named("namespace-collector").For(&corev1.Namespace{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers})
	for _, k := range c.kinds {
		if k.namespaced {
			b = b.Watches(k.object, itsNamespace, builder.WithPredicates(cameOrWent))
		}
	}
	return b.Complete(c)
}

func (c namespaces) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	return result(c.empty(ctx, req.Name))
}

func (c namespaces) empty(ctx context.Context, name string) error {
	if _, active, err := readNamespace(ctx, c.cache, name); err != nil || active {
		return err
	}
	contents, err := c.listCached(ctx, name)
	if err == nil && len(contents) == 0 {
		contents, err = c.listLive(ctx, name)
	}
	if err != nil {
		return err
	}
	// Read after the listing, so that nothing listed can belong to a new namespace of the same name.
	ns, active, err := readNamespace(ctx, c.live, name)
	if err != nil || active {
		return err
	}
	if len(contents) > 0 {
		return c.deleteAll(ctx, contents) // their going queues the namespace again
	}
	if err := c.live.DeleteAllOf(ctx, &corev1.Event{}, client.InNamespace(name)); err != nil {
		return fmt.Errorf("delete Events: %w", err)
	}
	const finalizer = string(corev1.FinalizerKubernetes)
	if !finalizing(ns, finalizer) {
		return nil
	}
	return c.removeFinalizer(ctx, kind{GroupVersionKind: corev1.SchemeGroupVersion.WithKind("Namespace")}.metadata(ns), finalizer)
}

func (c namespaces) deleteAll(ctx context.Context, contents []*metav1.PartialObjectMetadata) error {
	var errs []error
	for _, obj := range contents {
		if obj.DeletionTimestamp == nil {
			errs = append(errs, client.IgnoreNotFound(c.live.Delete(ctx, obj, client.Preconditions{UID: &obj.UID})))
		}
	}
	return errors.Join(errs...)
}

// readNamespace returns an empty namespace, not active, if there is none.
func readNamespace(ctx context.Context, from client.Reader, name string) (ns *corev1.Namespace, active bool, err error) {
	ns = &corev1.Namespace{}
	if err = from.Get(ctx, client.ObjectKey{Name: name}, ns); apierrors.IsNotFound(err) {
		return ns, false, nil
	}
	return ns, ns.DeletionTimestamp == nil, err
}
