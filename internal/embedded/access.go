package embedded

import (
	"context"
	"errors"
	"strings"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/group"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

// access decides who a client is and what it may do.
type access struct {
	cfg Config
	// Clients other than the server itself are held until one of these is closed.
	ready, stopping <-chan struct{}
}

// isSelf can trust the name: no other token may carry it, and nobody may impersonate.
func isSelf(u user.Info) bool { return u != nil && u.GetName() == user.APIServerUser }

// authenticator handles every token but the server's own, which the library recognises first.
func (a access) authenticator() authenticator.Request {
	return group.NewAuthenticatedGroupAdder(bearertoken.New(authenticator.TokenFunc(a.authenticate)))
}

func (a access) authenticate(ctx context.Context, token string) (*authenticator.Response, bool, error) {
	if a.cfg.Authenticate == nil {
		return nil, false, nil
	}
	select {
	case <-a.ready:
	case <-a.stopping:
		return nil, false, errors.New("the server is stopping")
	case <-ctx.Done():
		return nil, false, context.Cause(ctx)
	}
	who, ok, err := a.cfg.Authenticate(ctx, token)
	if err != nil || !ok || isSelf(who) {
		return nil, false, err
	}
	return &authenticator.Response{User: who}, true, nil
}

func (a access) authorize(ctx context.Context, request authorizer.Attributes) (authorizer.Decision, string, error) {
	switch {
	case strings.HasPrefix(request.GetVerb(), "impersonate"):
		return authorizer.DecisionDeny, "this server does not support impersonation; use that user's token", nil
	case isSelf(request.GetUser()):
		return authorizer.DecisionAllow, "", nil
	case a.cfg.Authorize == nil:
		return authorizer.DecisionDeny, "", nil
	}
	return a.cfg.Authorize(ctx, request)
}
