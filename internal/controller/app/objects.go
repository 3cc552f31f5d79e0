package app

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"davit.dev/davit/api/spec"
	v1 "davit.dev/davit/api/v1"
	"davit.dev/davit/internal/variables"
)

// hashBytes is short enough for a name, and long enough that one App's inputs never collide.
const hashBytes = 8

// hash must give the same text for the same value in every later version, or an upgrade rebuilds every app.
func hash[T any](value T) string {
	data, _ := json.Marshal(value) // Only structs of strings, numbers, maps and slices are hashed.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:hashBytes])
}

// keyedHash gives nothing to someone who can read it and guess at the values.
func (p *pass) keyedHash(secrets spec.Env) string {
	mac := hmac.New(sha256.New, p.HashKey)
	fmt.Fprint(mac, p.app.UID, "\x00", strings.Join(secrets.List(), "\x00"))
	return hex.EncodeToString(mac.Sum(nil)[:hashBytes])
}

func (p *pass) copyPrefix() string { return p.app.Name + "--copy-" }

// copySecrets returns the name of a Secret that holds exactly these values, and always will.
func (p *pass) copySecrets(ctx context.Context, secrets spec.Env) (string, error) {
	if len(secrets) == 0 {
		return "", nil
	}
	name := p.copyPrefix() + p.keyedHash(secrets)
	p.copies = append(p.copies, name)
	err := p.client.Get(ctx, client.ObjectKey{Namespace: p.app.Namespace, Name: name}, new(corev1.Secret))
	if apierrors.IsNotFound(err) {
		err = p.create(ctx, name, variables.NewSecret(p.app, name, secrets))
	}
	if err != nil {
		return "", fmt.Errorf("copy the secret variables: %w", err)
	}
	return name, nil
}

func (p *pass) create(ctx context.Context, name string, object client.Object) error {
	object.SetNamespace(p.app.Namespace)
	object.SetName(name)
	object.SetLabels(map[string]string{v1.LabelApp: p.app.Name})
	if err := controllerutil.SetControllerReference(p.app, object, p.client.Scheme()); err != nil {
		return err
	}
	return p.client.Create(ctx, object)
}

func (p *pass) owns(object client.Object) bool { return metav1.IsControlledBy(object, p.app) }

// deleteUnless deletes the objects that keep refuses, and returns the others.
func deleteUnless[T any, P interface {
	*T
	client.Object
}](ctx context.Context, c client.Writer, objects []T, keep func(P) bool) ([]T, error) {
	var kept []T
	for i := range objects {
		object := P(&objects[i])
		if keep(object) {
			kept = append(kept, objects[i])
		} else if err := c.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}); client.IgnoreNotFound(err) != nil {
			return objects, fmt.Errorf("delete %s: %w", object.GetName(), err)
		}
	}
	return kept, nil
}
