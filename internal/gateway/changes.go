package gateway

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "davit.dev/davit/api/v1"
)

// Watch has the gateway told of changes to Apps and Builds. Call it before the cache starts.
func (g *Gateway) Watch(ctx context.Context, informers cache.Informers) error {
	for _, kind := range []client.Object{&v1.App{}, &v1.Build{}} {
		informer, err := informers.GetInformer(ctx, kind)
		if err != nil {
			return err
		}
		if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc:    g.changes.notify,
			UpdateFunc: func(_, object any) { g.changes.notify(object) },
			DeleteFunc: g.changes.notify,
		}); err != nil {
			return err
		}
	}
	return nil
}

// changes wakes the requests that wait on an app. The zero value is ready.
type changes struct {
	waiting sync.Map // of chan struct{} to types.NamespacedName
}

func (c *changes) notify(object any) {
	var app types.NamespacedName
	switch o := object.(type) {
	case toolscache.DeletedFinalStateUnknown:
		c.notify(o.Obj)
	case *v1.App:
		app = client.ObjectKeyFromObject(o)
	case *v1.Build:
		app = o.AppKey()
	}
	for changed, key := range c.waiting.Range {
		if key == app {
			select {
			case changed.(chan struct{}) <- struct{}{}:
			default:
			}
		}
	}
}

// until calls done now, and after each change to an App or its Builds, until it is true or fails.
func (c *changes) until(ctx context.Context, app types.NamespacedName, done func() (bool, error)) error {
	changed := make(chan struct{}, 1)
	c.waiting.Store(changed, app)
	defer c.waiting.Delete(changed)
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
