package access

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	v1 "davit.dev/davit/api/v1"
)

const (
	userPrefix   = "davit:"
	roleKey      = "davit.dev/role"
	namespaceKey = "davit.dev/namespace"
)

// User authenticates a token for the embedded API server.
func (t *Tokens) User(ctx context.Context, token string) (user.Info, bool, error) {
	id, err := t.Authenticate(ctx, token)
	if errors.Is(err, ErrUnknownToken) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	return &user.DefaultInfo{Name: userPrefix + id.Name, Extra: map[string][]string{
		roleKey: {string(id.Role)}, namespaceKey: {id.Namespace},
	}}, true, nil
}

func identityOf(u user.Info) Identity {
	return Identity{
		Name:      strings.TrimPrefix(u.GetName(), userPrefix),
		Role:      Role(strings.Join(u.GetExtra()[roleKey], "")),
		Namespace: strings.Join(u.GetExtra()[namespaceKey], ""),
	}
}

// Authorize holds the embedded API server's requests to the roles.
func Authorize(_ context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
	if denial := authorize(identityOf(a.GetUser()), a); denial != "" {
		return authorizer.DecisionDeny, denial, nil
	}
	return authorizer.DecisionAllow, "", nil
}

func authorize(id Identity, a authorizer.Attributes) (denial string) {
	const onlyAdmin = "only an administrator of the whole server may do this"
	need, resource := Deployer, a.GetResource()
	switch {
	case id.Superuser():
		return ""
	case !a.IsResourceRequest() || resource == "customresourcedefinitions":
		if a.IsReadOnly() && !strings.HasPrefix(a.GetPath(), "/metrics") && !strings.HasPrefix(a.GetPath(), "/debug") {
			return ""
		}
		return onlyAdmin
	case a.IsReadOnly() && resource != "secrets":
		need = Viewer
	case a.GetNamespace() == AllNamespaces || a.GetSubresource() != "":
		return onlyAdmin
	case resource == "apps", resource == "secrets", resource == "configmaps":
	case resource == "builds" && a.GetVerb() == "patch": // to cancel one
	default:
		return onlyAdmin
	}
	if err := id.Check(need, a.GetNamespace()); err != nil {
		return err.Error()
	}
	return ""
}

// Admit applies [Identity.Admit] to the Apps that the embedded API server is asked to save.
func Admit(_ context.Context, a admission.Attributes) error {
	if a.GetKind() != v1.GroupVersion.WithKind("App") || a.GetSubresource() != "" || a.GetObject() == nil {
		return nil
	}
	old, oldErr := asApp(a.GetOldObject())
	app, err := asApp(a.GetObject())
	if err = errors.Join(oldErr, err); err == nil {
		err = identityOf(a.GetUserInfo()).Admit(old, app)
	}
	if err != nil {
		return admission.NewForbidden(a, err)
	}
	return nil
}

func asApp(object runtime.Object) (*v1.App, error) {
	if object == nil {
		return nil, nil
	}
	u, ok := object.(*unstructured.Unstructured)
	if !ok {
		return nil, fmt.Errorf("an App arrived as %T", object)
	}
	app := new(v1.App)
	return app, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, app)
}
