// Package access says who may do what, on the admin address and in the Kubernetes API alike.
package access

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"davit.dev/davit/api/spec"
	v1 "davit.dev/davit/api/v1"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/source"
)

// Role is a level of access. Each includes those before it.
type Role string

// The roles.
const (
	// Viewer reads apps and their logs, but no secret.
	Viewer Role = "viewer"
	// Deployer also changes apps and their Secrets.
	Deployer Role = "deployer"
	// Admin also manages tokens and, if it is not confined to a namespace, the server.
	Admin Role = "admin"
)

func (r Role) rank() int { return slices.Index([]Role{Viewer, Deployer, Admin}, r) }

// AllNamespaces stands for a namespace in a request that is about all of them, or the server.
const AllNamespaces = ""

// Identity is the holder of a token.
type Identity struct {
	Name string
	Role Role
	// Namespace is the only one that the token may use, or AllNamespaces.
	Namespace string
}

// Superuser reports whether nothing is forbidden to the identity.
func (id Identity) Superuser() bool { return id.Role == Admin && id.Namespace == AllNamespaces }

// Check reports whether the identity has a role in a namespace.
func (id Identity) Check(need Role, namespace string) error {
	switch {
	case id.Superuser():
		return nil
	case id.Namespace != AllNamespaces && id.Namespace != namespace:
		return fault.Errorf(fault.Forbidden, "the token %s is only for namespace %s; pass -n %[2]s, or use another token", id.Name, id.Namespace)
	case namespace == v1.SystemNamespace:
		return fault.Errorf(fault.Forbidden, "namespace %s is Davit's own; use another", namespace)
	case id.Role.rank() < need.rank():
		return fault.Errorf(fault.Forbidden, "the token %s has the role %s and this needs %s; ask an administrator for another", id.Name, id.Role, need)
	}
	return nil
}

// Admit reports whether the identity may save an App. Old is nil if the App is new.
func (id Identity) Admit(old, app *v1.App) error {
	if old != nil && equality.Semantic.DeepEqual(old.Spec, app.Spec) {
		return nil
	}
	if app.Namespace == v1.SystemNamespace {
		return fault.Errorf(fault.Forbidden, "namespace %s is Davit's own and holds no apps; use another", app.Namespace)
	}
	if err := app.Spec.Validate(); err != nil {
		return &fault.Error{Reason: fault.Invalid, Err: err}
	}
	if err := spec.ValidateNamespace(app.Namespace); err != nil {
		return &fault.Error{Reason: fault.Invalid, Err: err}
	}
	git := app.Spec.Source.Git
	if git == nil || !source.IsLocalGit(git.URL) || id.Superuser() || old != nil && equality.Semantic.DeepEqual(old.Spec.Source, app.Spec.Source) {
		return nil
	}
	return fault.Errorf(fault.Forbidden, "only an administrator may deploy a repository from the server's own disk; use an https or ssh URL, or upload a directory")
}
