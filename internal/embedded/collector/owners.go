package collector

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// owners is the controller that settles the dependents of an owner that is gone or going.
type owners struct{ *store }

func (c owners) register(mgr manager.Manager) error {
	b := builder.TypedControllerManagedBy[owner](mgr).Named("owner-collector").
		WithOptions(controller.TypedOptions[owner]{MaxConcurrentReconciles: workers})
	for name, k := range c.kinds {
		// Before the manager starts, adding an index does not wait for anything.
		if err := mgr.GetFieldIndexer().IndexField(context.Background(), k.object, ownerIndex, c.indexKeys); err != nil {
			return fmt.Errorf("index %s by owner: %w", name, err)
		}
		b = b.Watches(k.object, c.enqueueOwners(name))
	}
	return b.Complete(c)
}

func (c owners) indexKeys(obj client.Object) (keys []string) {
	for _, o := range c.ownersOf(obj) {
		keys = append(keys, o.String())
	}
	return keys
}

func (c owners) Reconcile(ctx context.Context, o owner) (reconcile.Result, error) {
	obj, err := c.lookUpCached(ctx, o)
	switch {
	case err != nil:
	case obj == nil:
		_, err = c.releaseAll(ctx, o)
	case finalizing(obj, metav1.FinalizerOrphanDependents):
		err = c.orphan(ctx, o, obj)
	case finalizing(obj, metav1.FinalizerDeleteDependents):
		err = c.deleteInForeground(ctx, o, obj)
	}
	return result(err)
}

// orphan lists live, because a dependent that the cache has yet to see would be collected later.
func (c owners) orphan(ctx context.Context, o owner, obj *metav1.PartialObjectMetadata) error {
	dependents, err := c.dependentsLive(ctx, o)
	if err != nil {
		return err
	}
	for _, d := range dependents {
		if err := c.disown(ctx, o, d); err != nil {
			return err
		}
	}
	return c.removeFinalizer(ctx, obj, metav1.FinalizerOrphanDependents)
}

// deleteInForeground lets the owner go once no dependent blocks it. Each one's deletion queues it again.
func (c owners) deleteInForeground(ctx context.Context, o owner, obj *metav1.PartialObjectMetadata) error {
	blocks := func(d *metav1.PartialObjectMetadata) bool {
		return d.UID != o.uid && slices.ContainsFunc(d.OwnerReferences, func(ref metav1.OwnerReference) bool {
			return c.refersTo(d, o)(ref) && ref.BlockOwnerDeletion != nil && *ref.BlockOwnerDeletion
		})
	}
	if dependents, err := c.releaseAll(ctx, o); err != nil || slices.ContainsFunc(dependents, blocks) {
		return err
	}
	if dependents, err := c.dependentsLive(ctx, o); err != nil || slices.ContainsFunc(dependents, blocks) {
		return err
	}
	return c.removeFinalizer(ctx, obj, metav1.FinalizerDeleteDependents)
}

// releaseAll releases the cached dependents of o, if a live read confirms that it no longer holds
// them. It returns the dependents as they were before.
func (c owners) releaseAll(ctx context.Context, o owner) ([]*metav1.PartialObjectMetadata, error) {
	dependents, err := c.dependentsCached(ctx, o)
	if err != nil || len(dependents) == 0 {
		return nil, err
	}
	obj, err := c.lookUpLive(ctx, o)
	if err != nil || holds(obj) {
		return dependents, err
	}
	var errs []error
	for _, d := range dependents {
		if d.DeletionTimestamp == nil {
			errs = append(errs, c.release(ctx, o, d, obj != nil))
		}
	}
	return dependents, errors.Join(errs...)
}

// holds reports whether an owner, nil if gone, keeps its dependents alive.
func holds(obj *metav1.PartialObjectMetadata) bool {
	return obj != nil && !finalizing(obj, metav1.FinalizerDeleteDependents)
}

// release deletes d, or only drops its reference to o if another owner holds it.
func (c owners) release(ctx context.Context, o owner, d *metav1.PartialObjectMetadata, foreground bool) error {
	for _, ref := range d.OwnerReferences {
		other, ok := c.resolve(d, ref)
		if !ok {
			return c.disown(ctx, o, d)
		}
		if other == o {
			continue
		}
		if obj, err := c.lookUpLive(ctx, other); err != nil {
			return err
		} else if holds(obj) {
			return c.disown(ctx, o, d)
		}
	}

	// The version guards against deleting what was adopted or orphaned since the cache saw it.
	opts := []client.DeleteOption{client.Preconditions{UID: &d.UID, ResourceVersion: &d.ResourceVersion}}
	if foreground {
		below, err := c.dependentsCached(ctx, asOwner(d.GroupVersionKind().GroupKind(), d))
		if err != nil {
			return err
		}
		// One that is already waiting may be waiting for d, and a cycle would never finish.
		if len(below) > 0 && !slices.ContainsFunc(below, func(b *metav1.PartialObjectMetadata) bool { return !holds(b) }) {
			opts = append(opts, client.PropagationPolicy(metav1.DeletePropagationForeground))
		}
	}
	return client.IgnoreNotFound(c.live.Delete(ctx, d, opts...))
}

func (c owners) disown(ctx context.Context, o owner, d *metav1.PartialObjectMetadata) error {
	return c.patch(ctx, d, func() { d.OwnerReferences = slices.DeleteFunc(d.OwnerReferences, c.refersTo(d, o)) })
}
